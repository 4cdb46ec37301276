//===- Safetensors.cpp - The safetensors format ---------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Safetensors.h"

#include "runtime/Text.h"
#include "runtime/data/Element.h"

#include <fcntl.h>
#include <nlohmann/json.hpp>

#include <bit>
#include <cstring>

using namespace stan;
using nlohmann::json;

static_assert(std::endian::native == std::endian::little,
              "tensors are written as they lie in memory");

static constexpr size_t LengthBytes = sizeof(uint64_t);
static constexpr size_t MaxHeaderBytes = 16'000'000;
static constexpr const char *MetadataKey = "__metadata__";

std::string stan::makeSafetensorsHeader(std::span<const TensorEntry> tensors,
                                        const TensorMetadata &metadata) {
  json header = {{MetadataKey, metadata}};
  size_t offset = 0;
  for (const TensorEntry &tensor : tensors) {
    if (header.contains(tensor.name))
      fail("cannot save '{}', since its name is taken", tensor.name);
    header[tensor.name] = {{"dtype", tensor.type},
                           {"shape", tensor.shape},
                           {"data_offsets", {offset, offset + tensor.bytes}}};
    offset += tensor.bytes;
  }
  // The padding aligns the tensors for readers that map the file.
  std::string text = std::string(LengthBytes, '\0') + header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  uint64_t length = text.size() - LengthBytes;
  std::memcpy(text.data(), &length, LengthBytes);
  return text;
}

SafetensorsReader::SafetensorsReader(const Path &location, std::string shownAs)
    : path(std::move(shownAs)), file(location, O_RDONLY) {
  size_t size = file.size();
  uint64_t length = 0;
  if (size >= LengthBytes)
    file.read(0, std::as_writable_bytes(std::span(&length, 1)));
  constexpr uint32_t ZipMagic = 0x04034b50;
  if (static_cast<uint32_t>(length) == ZipMagic && length > size - LengthBytes)
    fail("'{}' is a zip archive, as from torch.save, and not a safetensors "
         "file; "
         "write it with safetensors.torch.save_file",
         path);
  if (length == 0 || length > size - LengthBytes)
    fail("'{}' is not a safetensors file, or is truncated", path);
  if (length > MaxHeaderBytes)
    fail("'{}' has a header of {}, but the limit is {}", path,
         formatBytes(length), formatBytes(MaxHeaderBytes));
  std::string text(length, '\0');
  file.read(LengthBytes, writableBytesOf(text));

  size_t start = LengthBytes + length;
  auto limitDepth = [&](int depth, json::parse_event_t, json &) {
    if (depth > 3)
      fail("'{}' has a header that is nested too deeply", path);
    return true;
  };
  try {
    json header = json::parse(text, limitDepth);
    for (const auto &[name, entry] : header.get_ref<json::object_t &>()) {
      if (name == MetadataKey) {
        if (!entry.is_null())
          entry.get_to(metadataByKey);
        continue;
      }
      auto [begin, end] = entry.at("data_offsets").get<std::array<size_t, 2>>();
      if (begin > end || end > size - start)
        fail("'{}' is truncated: '{}' lies outside it", path, name);
      tensorsByName[name] = {name, entry.at("dtype").get<std::string>(),
                             entry.at("shape").get<Shape>(), end - begin,
                             start + begin};
    }
  } catch (const json::exception &error) {
    fail("'{}' has a malformed safetensors header: {}", path, error.what());
  }
}

std::vector<float>
SafetensorsReader::readFloats(const TensorEntry &tensor) const {
  using enum ElementType::Kind;
  static const std::map<std::string, ElementType> Types = {
      {"F64", {Float, 8}},
      {"F32", {Float, 4}},
      {"F16", {Float, 2}},
      {"BF16", {BrainFloat, 2}}};
  auto type = Types.find(tensor.type);
  if (type == Types.end())
    fail("'{}' in '{}' has type {}, but must be F64, F32, F16 or BF16",
         tensor.name, path, tensor.type);
  size_t count = elementCount(tensor.shape);
  if (saturatingProduct(count, type->second.bytes) != tensor.bytes)
    fail("'{}' in '{}' has {} bytes, which is not {} of {}", tensor.name, path,
         tensor.bytes, formatShape(tensor.shape), tensor.type);

  std::vector<std::byte> bytes(tensor.bytes);
  read(tensor, 0, bytes);
  std::vector<float> values;
  values.reserve(count);
  for (double value : type->second.decode(bytes)) {
    if (!fitsFloat(value))
      fail("'{}' in '{}' holds {}, but weights must be finite in fp32",
           tensor.name, path, value);
    values.push_back(static_cast<float>(value));
  }
  return values;
}

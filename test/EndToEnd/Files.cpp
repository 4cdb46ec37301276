//===- Files.cpp - What a trainer reads and writes ------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/EndToEnd/Files.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/JSON.h"

#include <fmt/format.h>

#include <fstream>
#include <sstream>
#include <stdexcept>

using namespace mlir::stan;
using namespace mlir::stan::test;
namespace endian = llvm::support::endian;
namespace json = llvm::json;

static void require(bool holds, const Path &path, std::string_view what) {
  if (!holds)
    throw std::runtime_error(fmt::format("'{}' {}", path.string(), what));
}

std::string mlir::stan::test::readFile(const Path &path) {
  const std::ifstream file(path, std::ios::binary);
  require(file.good(), path, "cannot be read");
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

void mlir::stan::test::writeFile(const Path &path, llvm::StringRef contents) {
  std::ofstream file(path, std::ios::binary);
  file << std::string_view(contents) << std::flush;
  require(file.good(), path, "cannot be written");
}

template <class T>
static void append(std::string &bytes, T value) {
  bytes.resize(bytes.size() + sizeof(T));
  endian::write(&bytes[bytes.size() - sizeof(T)], value,
                llvm::endianness::little);
}

void mlir::stan::test::writeNpy(const Path &path, const Tensor &table,
                                int64_t first, int64_t end, bool asBytes) {
  std::string sizes = fmt::format("{},", end - first);
  for (const int64_t size : table.getShape().drop_front())
    sizes += fmt::format("{},", size);
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({})}}\n",
                  asBytes ? "|u1" : "<f4", sizes);
  std::string bytes = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0};
  append(bytes, static_cast<uint16_t>(header.size()));
  bytes += header;
  for (int64_t row = first; row < end; ++row)
    for (const double value : table.getRow(row))
      asBytes ? append(bytes, static_cast<uint8_t>(value))
              : append(bytes, static_cast<float>(value));
  writeFile(path, bytes);
}

void mlir::stan::test::writeSafetensors(const Path &path,
                                        const NamedTensors &tensors) {
  json::Object entries;
  std::string data;
  for (const auto &[name, tensor] : tensors) {
    const size_t start = data.size();
    for (const double value : tensor.getValues())
      append(data, static_cast<float>(value));
    entries[name] = json::Object{{"dtype", "F32"},
                                 {"shape", json::Array(tensor.getShape())},
                                 {"data_offsets", {start, data.size()}}};
  }
  const std::string header =
      llvm::formatv("{0}", json::Value(std::move(entries)));
  std::string bytes;
  append(bytes, uint64_t{header.size()});
  writeFile(path, bytes + header + data);
}

static json::Object parseObject(llvm::StringRef text, const Path &path) {
  auto value = llvm::expectedToOptional(json::parse(text));
  require(value && value->getAsObject(), path, "lacks a JSON object");
  return std::move(*value->getAsObject());
}

NamedTensors mlir::stan::test::readSafetensors(const Path &path) {
  const std::string bytes = readFile(path);
  require(bytes.size() >= sizeof(uint64_t), path, "is too short");
  const llvm::StringRef rest = llvm::StringRef(bytes).substr(sizeof(uint64_t));
  const uint64_t headerBytes = endian::read64le(bytes.data());

  NamedTensors tensors;
  for (const auto &[name, entry] :
       parseObject(rest.take_front(headerBytes), path)) {
    if (llvm::StringRef(name) == "__metadata__")
      continue;
    std::string type;
    std::vector<int64_t> shape;
    std::vector<int64_t> offsets;
    json::Path::Root root;
    json::ObjectMapper fields(entry, root);
    require(fields && fields.map("dtype", type) && fields.map("shape", shape) &&
                fields.map("data_offsets", offsets) && type == "F32" &&
                offsets.size() == 2,
            path, "has an entry that is not an fp32 tensor");
    const llvm::StringRef data =
        rest.substr(headerBytes).slice(offsets[0], offsets[1]);
    require(data.size() == countElements(shape) * sizeof(float), path,
            "has a tensor of the wrong length");
    const char *next = data.data();
    tensors[name.str()] = Tensor::generate(shape, [&](auto) {
      return endian::readNext<float, llvm::endianness::little>(next);
    });
  }
  return tensors;
}

Metrics mlir::stan::test::readMetrics(const Path &path) {
  Metrics metrics;
  std::istringstream lines(readFile(path));
  for (std::string line; std::getline(lines, line);) {
    auto &fields = metrics.emplace_back();
    for (const auto &[name, value] : parseObject(line, path))
      if (const std::optional<double> number = value.getAsNumber())
        fields[name.str()] = *number;
  }
  return metrics;
}

//===- TensorReader.cpp - Decodes ONNX tensors ----------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TensorReader.h"

#include "onnx.pb.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <bit>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;
using llvm::createStringError;
using onnx::TensorProto;

static constexpr int64_t MostElements = int64_t{1} << 30;
static constexpr int MostDimensions = 16;

static_assert(std::endian::native == std::endian::little,
              "raw data is little-endian");

namespace {
struct Encoding {
  Constant::Type type;
  size_t bytes;
  /// From the bits of one element.
  double (*decode)(uint64_t);
};
} // namespace

template <class Integer>
static constexpr Encoding IntegerEncoding = {
    Constant::Type::Integer, sizeof(Integer), [](uint64_t bits) {
      return static_cast<double>(static_cast<Integer>(bits));
    }};

static double decodeFloat(uint64_t bits) {
  return std::bit_cast<float>(static_cast<uint32_t>(bits));
}

static double decodeHalf(uint64_t bits) {
  return APFloat(APFloat::IEEEhalf(), APInt(16, bits & 0xFFFF))
      .convertToDouble();
}

static std::optional<Encoding> findEncoding(int64_t dataType) {
  using enum Constant::Type;
  switch (dataType) {
  case TensorProto::FLOAT:
    return Encoding{Float, 4, decodeFloat};
  case TensorProto::DOUBLE:
    return Encoding{Float, 8,
                    [](uint64_t x) { return std::bit_cast<double>(x); }};
  case TensorProto::FLOAT16:
    return Encoding{Float, 2, decodeHalf};
  case TensorProto::BFLOAT16:
    return Encoding{Float, 2, [](uint64_t x) { return decodeFloat(x << 16); }};
  case TensorProto::BOOL:
    return Encoding{Bool, 1, [](uint64_t x) { return x != 0 ? 1.0 : 0.0; }};
  case TensorProto::UINT8:
    return IntegerEncoding<uint8_t>;
  case TensorProto::INT8:
    return IntegerEncoding<int8_t>;
  case TensorProto::INT16:
    return IntegerEncoding<int16_t>;
  case TensorProto::INT32:
    return IntegerEncoding<int32_t>;
  case TensorProto::INT64:
    return IntegerEncoding<int64_t>;
  default:
    return std::nullopt;
  }
}

std::optional<Constant::Type> onnx_import::classifyType(int64_t dataType) {
  const std::optional<Encoding> encoding = findEncoding(dataType);
  return encoding ? std::optional(encoding->type) : std::nullopt;
}

template <class Field>
static StringRef getBytes(const Field &field) {
  return {reinterpret_cast<const char *>(field.data()),
          field.size() * sizeof(*field.data())};
}

/// The data that is in the tensor itself, and the bytes that an element takes.
static std::pair<StringRef, size_t> getOwnData(const TensorProto &tensor,
                                               const Encoding &encoding) {
  if (tensor.has_raw_data())
    return {tensor.raw_data(), encoding.bytes};
  switch (tensor.data_type()) {
  case TensorProto::FLOAT:
    return {getBytes(tensor.float_data()), 4};
  case TensorProto::DOUBLE:
    return {getBytes(tensor.double_data()), 8};
  case TensorProto::INT64:
    return {getBytes(tensor.int64_data()), 8};
  default:
    return {getBytes(tensor.int32_data()), 4};
  }
}

/// Links are followed first, so that none leads out of the folder.
static llvm::Expected<std::string> resolveInside(StringRef folder,
                                                 StringRef location) {
  SmallString<128> path(folder);
  llvm::sys::path::append(path, location);
  SmallString<128> real;
  SmallString<128> home;
  std::error_code error = llvm::sys::fs::real_path(path, real);
  if (!error)
    error = llvm::sys::fs::real_path(folder, home);
  if (!home.ends_with("/"))
    home += "/";
  if (llvm::sys::path::is_absolute(location) ||
      (!error && !real.starts_with(home)))
    return createStringError("has its data in '" + location +
                             "', which is outside the model's folder");
  if (error || !llvm::sys::fs::is_regular_file(real))
    return createStringError("has its data in '" + path + "', which " +
                             (error ? "cannot be read: " + error.message()
                                    : "is not a regular file"));
  return real.str().str();
}

static llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
mapExternalData(const TensorProto &tensor, StringRef folder, uint64_t bytes) {
  StringRef location;
  uint64_t offset = 0;
  uint64_t length = bytes;
  for (const auto &entry : tensor.external_data()) {
    const StringRef text = entry.value();
    if (entry.key() == "location")
      location = text;
    else if ((entry.key() == "offset" && text.getAsInteger(10, offset)) ||
             (entry.key() == "length" && text.getAsInteger(10, length)))
      return createStringError("has '" + text + "' as the " + entry.key() +
                               " of its external data");
  }
  llvm::Expected<std::string> path = resolveInside(folder, location);
  if (!path)
    return path.takeError();
  uint64_t size = 0;
  if (llvm::sys::fs::file_size(*path, size) || offset > size ||
      length > size - offset)
    return createStringError("has its data past the end of '" + location +
                             "', which must be truncated");
  auto data = llvm::MemoryBuffer::getFileSlice(*path, length, offset);
  if (!data)
    return createStringError(
        "has its data in '" + location +
        "', which cannot be read: " + data.getError().message());
  return std::move(*data);
}

TensorReader::TensorReader(StringRef modelPath)
    : folder(llvm::sys::path::parent_path(modelPath)) {
  if (folder.empty())
    folder = ".";
}

llvm::Error TensorReader::reserve(int64_t elements) {
  if (elements > MostElements - elementsRead)
    return createStringError(
        "takes the model's tensors over the limit of 2^30 elements");
  elementsRead += elements;
  return llvm::Error::success();
}

template <class Element>
llvm::Error TensorReader::read(const TensorProto &tensor,
                               std::vector<Element> &to) {
  const std::optional<Encoding> encoding = findEncoding(tensor.data_type());
  if (!encoding)
    return createStringError("has data type " + Twine(tensor.data_type()) +
                             ", which STAN does not support");
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  if (shape.size() > MostDimensions)
    return createStringError("has over 16 dimensions");
  if (llvm::any_of(shape, [](int64_t n) { return n < 0 || n > MostElements; }))
    return createStringError("has the impossible shape " + formatShape(shape));
  const int64_t count = llvm::is_contained(shape, 0) ? 0 : countElements(shape);
  if (llvm::Error error = reserve(count))
    return error;

  auto [data, stride] = getOwnData(tensor, *encoding);
  std::unique_ptr<llvm::MemoryBuffer> file;
  if (tensor.data_location() == TensorProto::EXTERNAL) {
    stride = encoding->bytes;
    if (llvm::Error error =
            mapExternalData(tensor, folder, count * stride).moveInto(file))
      return error;
    data = file->getBuffer();
  }
  if (data.size() != count * stride)
    return createStringError("is " + formatShape(shape) + ", but has " +
                             Twine(data.size()) + " bytes of data, not " +
                             Twine(count * stride));
  to.reserve(count);
  for (size_t offset = 0; offset < data.size(); offset += stride) {
    uint64_t bits = 0;
    std::memcpy(&bits, data.data() + offset, stride);
    to.push_back(static_cast<Element>(encoding->decode(bits)));
  }
  return llvm::Error::success();
}

llvm::Expected<Constant> TensorReader::readConstant(const TensorProto &tensor) {
  Constant constant{
      classifyType(tensor.data_type()).value_or(Constant::Type::Float),
      {tensor.dims().begin(), tensor.dims().end()},
      {}};
  if (llvm::Error error = read(tensor, constant.values))
    return error;
  return constant;
}

llvm::Expected<Weight> TensorReader::readWeight(const TensorProto &tensor) {
  Weight weight{{tensor.dims().begin(), tensor.dims().end()}, {}};
  if (llvm::Error error = read(tensor, weight.values))
    return error;
  return weight;
}

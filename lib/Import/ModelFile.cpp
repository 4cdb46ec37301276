//===- ModelFile.cpp - Reads a model in any format ------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Import/ModelFile.h"

#include "Caffe/Caffe.h"
#include "StanText.h"
#include "stan/Dialect/Stan/Ops.h"
#include "stan/Import/Onnx.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace mlir::stan;

static constexpr uint64_t MostTextBytes = uint64_t{64} << 20;
/// Protocol buffers have this limit.
static constexpr uint64_t MostBinaryBytes = INT32_MAX;
static constexpr size_t RecognizedBytes = 4096;
static constexpr StringRef ByteOrderMark = "\xEF\xBB\xBF";

/// Whether the first thing after any comments is `field:` or `field {`.
static bool isProtobufText(StringRef text) {
  text.consume_front(ByteOrderMark);
  while ((text = text.ltrim()).starts_with("#"))
    text = text.drop_until([](char c) { return c == '\n'; });
  const StringRef field =
      text.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
  const StringRef rest = text.substr(field.size()).ltrim();
  return !field.empty() && field != "module" &&
         (rest.starts_with(":") || rest.starts_with("{"));
}

FileFormat stan::recognizeFormat(StringRef contents) {
  const StringRef head = contents.take_front(RecognizedBytes);
  if (llvm::none_of(head, [](char c) {
        return static_cast<uint8_t>(c) < ' ' && !llvm::isSpace(c);
      }))
    return isProtobufText(contents) ? FileFormat::CaffeText : FileFormat::Stan;
  // The high half of the header's length, and the start of its JSON.
  if (head.substr(4).starts_with(StringRef("\0\0\0\0{", 5)))
    return FileFormat::Safetensors;
  // A message starts with the tag of its first field.
  switch (head.front()) {
  case '\x08': // ir_version
    return FileFormat::Onnx;
  case '\x0A': // name
  case '\x12': // layers
  case '\x1A': // input
  case '\xA2': // layer
    return FileFormat::CaffeBinary;
  default:
    return FileFormat::Stan;
  }
}

/// `role` says what the file is for, such as "model".
static LogicalResult refuse(StringRef role, StringRef path, const Twine &cause,
                            MLIRContext &context) {
  return emitError(UnknownLoc::get(&context),
                   "cannot read the " + role + " '" + path + "': " + cause);
}

static FailureOr<std::unique_ptr<llvm::MemoryBuffer>>
mapFile(StringRef role, StringRef path, MLIRContext &context) {
  llvm::sys::fs::file_status status;
  if (const std::error_code error = llvm::sys::fs::status(path, status))
    return refuse(role, path, error.message(), context);
  if (!llvm::sys::fs::is_regular_file(status))
    return refuse(role, path, "it is not a regular file", context);
  if (status.getSize() == 0)
    return refuse(role, path, "it is empty", context);
  if (status.getSize() > MostBinaryBytes)
    return refuse(role, path, "it is over the limit of 2 GB", context);
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  if (!file)
    return refuse(role, path, file.getError().message(), context);
  return std::move(*file);
}

static LogicalResult addText(StringRef text, StringRef path,
                             llvm::SourceMgr &sources, MLIRContext &context) {
  if (text.size() > MostTextBytes)
    return refuse("model", path, "the limit for a model in text is 64 MB",
                  context);
  if (text.starts_with("PK\x03\x04"))
    return refuse(
        "model", path,
        "it is a zip archive, as torch.save writes; use torch.onnx.export",
        context);
  if (text.contains('\0'))
    return refuse("model", path, "it is not UTF-8 text, nor an ONNX file",
                  context);
  text.consume_front(ByteOrderMark);
  std::string lines = text.str();
  // Comments end at a line feed, which old Macs did not write.
  if (!text.contains('\n'))
    llvm::replace(lines, '\r', '\n');
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(lines, path),
                             SMLoc());
  return success();
}

FailureOr<unsigned> stan::addTextFile(StringRef path, llvm::SourceMgr &sources,
                                      MLIRContext &context) {
  const auto file = mapFile("model", path, context);
  if (failed(file) ||
      failed(addText((*file)->getBuffer(), path, sources, context)))
    return failure();
  return sources.getNumBuffers();
}

FailureOr<ImportedModel> stan::readModelFile(StringRef path,
                                             llvm::SourceMgr &sources,
                                             MLIRContext &context,
                                             const ImportOptions &options) {
  const auto file = mapFile("model", path, context);
  if (failed(file))
    return failure();
  const StringRef contents = (*file)->getBuffer();
  context.loadDialect<StanDialect>();
  const FileFormat format = recognizeFormat(contents);
  if (!options.inputShape.empty() && format != FileFormat::CaffeText)
    return refuse("model", path, "only a Caffe net takes --input-shape",
                  context);
  switch (format) {
  case FileFormat::Stan:
    if (failed(addText(contents, path, sources, context)))
      return failure();
    return parseStanText(sources, context);

  case FileFormat::Onnx:
    return importOnnx(contents, path, context, options.onnxSemantics);

  case FileFormat::CaffeText:
    if (failed(addText(contents, path, sources, context)))
      return failure();
    return caffe::importModel(sources, options, context);

  case FileFormat::CaffeBinary:
  case FileFormat::Safetensors:
    break;
  }
  return refuse("model", path, "it holds weights; give those to --init",
                context);
}

bool stan::holdsForeignWeights(StringRef path) {
  if (!llvm::sys::fs::is_regular_file(path))
    return false;
  const auto file = llvm::MemoryBuffer::getFile(
      path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  return file && llvm::is_contained({FileFormat::Onnx, FileFormat::CaffeBinary},
                                    recognizeFormat((*file)->getBuffer()));
}

FailureOr<Weights> stan::readWeightsFile(StringRef path, ModuleOp module,
                                         OnnxSemantics semantics) {
  MLIRContext &context = *module.getContext();
  const auto file = mapFile("weights", path, context);
  if (failed(file))
    return failure();
  const StringRef contents = (*file)->getBuffer();
  if (recognizeFormat(contents) == FileFormat::Onnx)
    return readOnnxWeights(contents, path, context, semantics);
  if (recognizeFormat(contents) == FileFormat::CaffeBinary)
    return caffe::readCaffemodel(contents, path, context);
  return refuse("weights", path, "it is not safetensors, ONNX or a caffemodel",
                context);
}

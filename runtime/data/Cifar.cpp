//===- Cifar.cpp - The binary format of CIFAR-10 and -100 -----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Records of a label and a 3x32x32 image, with no header. CIFAR-100 has a
// coarse label before the fine one.
//
//===----------------------------------------------------------------------===//

#include "runtime/data/ArrayFile.h"

#include "runtime/Text.h"
#include "runtime/data/FileName.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

using namespace stan;

static constexpr size_t ImageBytes = size_t{3} * 32 * 32;
static constexpr size_t MaxProbedRecords = 64;
/// So many valid labels in a row are no accident.
static constexpr size_t ConvincingRecords = 16;

static size_t recordBytes(size_t labelBytes) { return labelBytes + ImageBytes; }

static bool startsWithValidLabels(const File &file, size_t labelBytes) {
  size_t records =
      std::min(file.size() / recordBytes(labelBytes), MaxProbedRecords);
  for (size_t record = 0; record < records; ++record) {
    std::array<uint8_t, 2> labels{};
    file.read(record * recordBytes(labelBytes), writableBytesOf(labels));
    if (labelBytes == 1 ? labels[0] >= 10 : labels[0] >= 20 || labels[1] >= 100)
      return false;
  }
  return records > 0;
}

static CifarFile describe(const Path &path, size_t size, size_t labelBytes) {
  ArrayFile images;
  images.path = path.string();
  images.open = makeFileOpener(path);
  images.count = size / recordBytes(labelBytes);
  ArrayFile labels = images;
  images.sampleShape = {3, 32, 32};
  images.leadingBytes = labelBytes;
  labels.leadingBytes = labelBytes - 1;
  labels.trailingBytes = ImageBytes;
  return {images, labels};
}

/// "10" or "100", or empty if the file is not of the Python version.
static std::string_view findPythonCifarVariant(const Path &path) {
  if (!isReadableFile(path))
    return {};
  // A tar archive starts with the name of its first entry.
  std::string start(100, '\0');
  start.resize(FileStream(path).readSome(writableBytesOf(start)));
  std::string name = path.filename().string();
  bool isPickle = start.starts_with('\x80') && start.size() > 1 &&
                  start[1] >= 2 && start[1] <= 5;
  if (start.find("cifar-100-python") < 3 ||
      name.starts_with("cifar-100-python") ||
      (isPickle && (name == "train" || name == "test" || name == "meta")))
    return "100";
  if (start.find("cifar-10-batches-py") < 3 ||
      name.starts_with("cifar-10-python") ||
      (isPickle && FileName(path).has({"batch", "batches"})))
    return "10";
  return {};
}

void stan::rejectPythonCifar(const Path &path) {
  for (const Path &entry : listFolder(path))
    for (const Path &file : isFolder(entry) && FileName(entry).has({"cifar"})
                                ? listFolder(entry)
                                : std::vector{entry})
      if (std::string_view variant = findPythonCifarVariant(file);
          !variant.empty())
        fail("'{0}' is from the Python version of CIFAR-{1}, whose pickles "
             "STAN does not load; download and unpack the binary version, "
             "cifar-{1}-binary.tar.gz",
             file.string(), variant);
}

bool stan::hasCifarSize(const Path &path) {
  size_t size = File(path, O_RDONLY).size();
  return size % recordBytes(1) == 0 || size % recordBytes(2) == 0;
}

std::optional<CifarFile> stan::probeCifar(const Path &path, bool isExpected) {
  File file(path, O_RDONLY);
  size_t size = file.size();
  if (size == 0 || FileStream(path).isCompressed())
    return std::nullopt;

  constexpr std::array<size_t, 2> LabelSizes = {1, 2};
  auto isWhole = [&](size_t labelBytes) {
    return size % recordBytes(labelBytes) == 0;
  };
  for (size_t labelBytes : LabelSizes)
    if (isWhole(labelBytes) && startsWithValidLabels(file, labelBytes))
      return describe(path, size, labelBytes);

  // Whether such labels are in range is for the model to say.
  for (size_t labelBytes : LabelSizes)
    if (isExpected && isWhole(labelBytes))
      return describe(path, size, labelBytes);

  for (size_t labelBytes : LabelSizes) {
    size_t record = recordBytes(labelBytes);
    if ((isExpected || size >= ConvincingRecords * record) &&
        startsWithValidLabels(file, labelBytes))
      fail("'{}' is truncated: its last CIFAR record has {} of {} bytes",
           path.string(), size % record, record);
  }
  return std::nullopt;
}

//===- KeepOnDisk.cpp - Loads arrays without holding them -----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/KeepOnDisk.h"

#include "runtime/HostMemory.h"
#include "runtime/Text.h"
#include "runtime/data/ArrayFile.h"

#include <algorithm>
#include <bit>

using namespace stan;

static bool isNativeFloat(ElementType type) {
  return type.kind == ElementType::Kind::Float && type.bytes == sizeof(float) &&
         type.isBigEndian == (std::endian::native == std::endian::big);
}

static bool addInPlace(const SampleArray &array, bool asBytes,
                       DiskTable &table) {
  const auto *file = dynamic_cast<const ArrayFile *>(&array);
  if (!file || file->isFortranOrder || !(asBytes || isNativeFloat(file->type)))
    return false;
  std::unique_ptr<InputStream> stream = file->open();
  if (!dynamic_cast<const FileStream *>(stream.get()) || stream->isCompressed())
    return false;
  table.addInPlace(file->path, file->headerBytes + file->leadingBytes,
                   file->leadingBytes + table.rowBytes() + file->trailingBytes,
                   file->count);
  return true;
}

/// Each sample of such an array is spread over its whole file.
static std::vector<std::byte> transposeInMemory(const SampleArray &array,
                                                bool asBytes, size_t rowBytes) {
  size_t bytes = saturatingProduct(array.count, rowBytes);
  if (bytes > availableHostBytes() / 2)
    fail("'{}' is in Fortran order, and its {} are too many to reorder in "
         "memory; save it with numpy.ascontiguousarray",
         array.path, formatBytes(bytes));
  std::vector<std::byte> rows;
  rows.reserve(bytes);
  array.appendValues(asBytes, rows);
  return rows;
}

static void forEachRow(const SampleArray &array, bool asBytes, size_t rowBytes,
                       const ChunkConsumer &consume) {
  std::vector<std::byte> row;
  auto cut = [&](std::span<const std::byte> chunk) {
    while (!chunk.empty()) {
      auto part = chunk.first(std::min(chunk.size(), rowBytes - row.size()));
      row.insert(row.end(), part.begin(), part.end());
      chunk = chunk.subspan(part.size());
      if (row.size() == rowBytes) {
        consume(row);
        row.clear();
      }
    }
  };
  if (array.isFortranOrder)
    cut(transposeInMemory(array, asBytes, rowBytes));
  else
    array.readValues(asBytes, cut);
}

void stan::keepOnDisk(const SampleArray &array, bool asBytes, DiskTable &table,
                      const ChunkConsumer &inspect) {
  bool isInPlace = addInPlace(array, asBytes, table);
  if (!isInPlace)
    table.addSpooled(array.count);
  forEachRow(array, asBytes, table.rowBytes(),
             [&](std::span<const std::byte> row) {
               inspect(row);
               if (!isInPlace)
                 table.spool(row);
             });
}

//===- TableFile.cpp - A table of results on disk -------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/exact/TableFile.h"

#include "runtime/Safetensors.h"
#include "runtime/Text.h"

#include <algorithm>

using namespace stan;
using namespace stan::exact;

static constexpr size_t VerifiedBytesAtOnce = size_t{1} << 20;

static TensorMetadata getTableMark() {
  return {{"stan_format", "table"}, {"stan_version", "1"}};
}

static std::array<TensorEntry, 3> listTensors(const TableKey &key) {
  return {{{"rows", "U8", {key.samples.size(), key.rowBytes}, key.tableBytes()},
           {"fill_seconds", "F64", {}, sizeof(double)},
           {"checksum", "U8", {sizeof(Digest)}, sizeof(Digest)}}};
}

TableFile TableFile::read(const Path &path, const TableKey &key,
                          const Session::RowConsumer &take) {
  const SafetensorsReader reader(path);
  if (reader.metadata() != getTableMark())
    fail("'{}' is not a table of this version", path.string());
  std::array<TensorEntry, 3> tensors = listTensors(key);
  for (TensorEntry &tensor : tensors) {
    auto found = reader.tensors().find(tensor.name);
    if (found == reader.tensors().end() || found->second.bytes != tensor.bytes)
      fail("'{}' is damaged: it has no '{}' of {} bytes", path.string(),
           tensor.name, tensor.bytes);
    tensor = found->second;
  }
  const auto &[rows, fillSeconds, checksum] = tensors;

  Digester digester;
  digester.append(bytesOf(key.digest));
  size_t pieceBytes = (VerifiedBytesAtOnce / key.rowBytes + 1) * key.rowBytes;
  std::vector<std::byte> piece;
  for (size_t at = 0; at < rows.bytes; at += piece.size()) {
    piece.resize(std::min(pieceBytes, rows.bytes - at));
    reader.read(rows, at, piece);
    digester.append(piece);
    take(piece);
  }
  TableFile file{rows.offset, 0};
  auto seconds = std::as_writable_bytes(std::span(&file.fillSeconds, 1));
  reader.read(fillSeconds, 0, seconds);
  digester.append(seconds);

  Digest stored;
  reader.read(checksum, 0, writableBytesOf(stored));
  if (stored != digester.result())
    fail("'{}' is damaged: its checksum is wrong", path.string());
  return file;
}

TableWriter::TableWriter(const Path &path, const TableKey &key) : file(path) {
  std::string header = makeSafetensorsHeader(listTensors(key), getTableMark());
  file.append(bytesOf(header));
  offset = header.size();
  checksum.append(bytesOf(key.digest));
}

void TableWriter::append(std::span<const std::byte> bytes) {
  checksum.append(bytes);
  file.append(bytes);
}

TableFile TableWriter::commit(double fillSeconds) {
  append(std::as_bytes(std::span(&fillSeconds, 1)));
  file.append(bytesOf(checksum.result()));
  file.commitWithoutWaiting();
  return {offset, fillSeconds};
}

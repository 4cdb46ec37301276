//===- Lmdb.cpp - Read an LMDB file ---------------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A B+ tree in pages, as mdb.c lays it out on 64-bit little-endian hosts. Pages
// 0 and 1 each describe a version of the tree, and the later one is current.
//
//===----------------------------------------------------------------------===//

#include "runtime/data/Lmdb.h"

#include "runtime/Shape.h"
#include "runtime/Text.h"
#include "runtime/data/FileName.h"
#include "runtime/data/InputStream.h"

#include <fcntl.h>

#include <bit>

using namespace stan;

// Offsets in MDB_page, in the MDB_meta after it, and in MDB_node.
static constexpr size_t PageFlags = 10, PageLower = 12, PageHeaderBytes = 16;
static constexpr size_t MetaMagic = 16, MetaVersion = 20, MetaPageBytes = 40,
                        MetaEntries = 120, MetaRoot = 128,
                        MetaTransaction = 144, MetaBytes = 152;
static constexpr size_t NodeFlags = 4, NodeKeyBytes = 6, NodeHeaderBytes = 8;

static constexpr std::string_view Magic = "\xde\xc0\xef\xbe";
static constexpr uint64_t BranchPage = 1, LeafPage = 2, OverflowNode = 1;
static constexpr size_t MaxDepth = 32;

static Path dataFileOf(const Path &path) {
  return isFolder(path) ? path / "data.mdb" : path;
}

static bool hasMagic(std::string_view start) {
  return start.size() > MetaMagic && start.substr(MetaMagic).starts_with(Magic);
}

bool Lmdb::isAt(const Path &path) {
  Path data = dataFileOf(path);
  return isReadableFile(data) && (data.filename() == "data.mdb" ||
                                  hasMagic(readFileStart(data, MetaBytes)));
}

Lmdb::Lmdb(const Path &path)
    : name(path.string()), file(dataFileOf(path), O_RDONLY),
      fileBytes(file.size()) {
  std::string meta = readNewestMeta();
  uint64_t entries = field(meta, MetaEntries, 8);
  if (entries == 0)
    fail("'{}' is an empty LMDB", name);
  std::vector<bool> visited(fileBytes / pageBytes);
  walk(field(meta, MetaRoot, 8), 0, visited);
  if (values.size() != entries)
    failDamaged(formatText("it announces {} records and has {}", entries,
                           values.size()));
}

std::string Lmdb::read(size_t index) const { return readBytes(values[index]); }

void Lmdb::failDamaged(std::string_view cause) const {
  fail("'{}' is a damaged LMDB: {}", name, cause);
}

void Lmdb::checkInside(Extent extent) const {
  if (extent.offset > fileBytes || extent.bytes > fileBytes - extent.offset)
    fail("'{}' is a truncated LMDB: it refers to data beyond its {}", name,
         formatBytes(fileBytes));
}

std::string Lmdb::readBytes(Extent extent) const {
  checkInside(extent);
  std::string content(extent.bytes, '\0');
  file.read(extent.offset, writableBytesOf(content));
  return content;
}

uint64_t Lmdb::field(std::string_view page, size_t offset, size_t bytes) const {
  if (offset + bytes > page.size())
    failDamaged("a record lies outside its page");
  uint64_t value = 0;
  for (size_t i = bytes; i-- > 0;)
    value = value << 8 | static_cast<uint8_t>(page[offset + i]);
  return value;
}

std::string Lmdb::readNewestMeta() {
  std::string first = readBytes({0, MetaBytes});
  if (!hasMagic(first) || field(first, MetaVersion, 4) != 1)
    fail("'{}' is not an LMDB of version 1 from a 64-bit little-endian host",
         name);
  pageBytes = field(first, MetaPageBytes, 4);
  if (!std::has_single_bit(pageBytes) || pageBytes < 256 || pageBytes > 65536)
    failDamaged(formatText("its pages have {} bytes", pageBytes));
  std::string second = readBytes({pageBytes, MetaBytes});
  if (!hasMagic(second))
    failDamaged("its second header is missing");
  return field(second, MetaTransaction, 8) > field(first, MetaTransaction, 8)
             ? second
             : first;
}

void Lmdb::walk(uint64_t pageNumber, size_t depth, std::vector<bool> &visited) {
  size_t offset = saturatingProduct(pageNumber, pageBytes);
  std::string page = readBytes({offset, pageBytes});
  if (visited[pageNumber] || depth > MaxDepth)
    failDamaged("its pages do not form a tree");
  visited[pageNumber] = true;
  uint64_t kind = field(page, PageFlags, 2) & (BranchPage | LeafPage);
  if (field(page, 0, 8) != pageNumber ||
      (kind != BranchPage && kind != LeafPage))
    failDamaged(formatText("page {} has a wrong header", pageNumber));

  size_t end = field(page, PageLower, 2);
  for (size_t pointer = PageHeaderBytes; pointer < end; pointer += 2) {
    size_t node = field(page, pointer, 2);
    // A branch's node keeps a page number in place of a size and flags.
    if (kind == BranchPage)
      walk(field(page, node, 6), depth + 1, visited);
    else
      addValue(page, offset, node);
  }
}

void Lmdb::addValue(std::string_view page, size_t pageOffset, size_t node) {
  size_t start = node + NodeHeaderBytes + field(page, node + NodeKeyBytes, 2);
  Extent value = {pageOffset + start, field(page, node, 4)};
  uint64_t flags = field(page, node + NodeFlags, 2);
  if (flags == OverflowNode) {
    size_t overflow = saturatingProduct(field(page, start, 8), pageBytes);
    checkInside({overflow, PageHeaderBytes + value.bytes});
    value.offset = overflow + PageHeaderBytes;
  } else if (flags != 0) {
    fail(
        "'{}' has named databases or repeated keys, which Caffe does not write",
        name);
  } else if (start + value.bytes > page.size()) {
    failDamaged("a record lies outside its page");
  }
  valueBytes += value.bytes;
  if (valueBytes > fileBytes)
    failDamaged("its records overlap");
  values.push_back(value);
}

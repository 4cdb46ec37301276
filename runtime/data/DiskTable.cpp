//===- DiskTable.cpp - Samples that stay on disk --------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/DiskTable.h"

#include "runtime/Shape.h"
#include "runtime/Text.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <system_error>

using namespace stan;

static constexpr size_t BlockBytes = size_t{1} << 20;
static constexpr const char *Advice = "set $TMPDIR to a folder on a large disk";

/// Not /tmp, which is often kept in memory.
static Path findSpoolFolder() {
  const char *chosen = std::getenv("TMPDIR");
  return chosen && *chosen != '\0' ? chosen : "/var/tmp";
}

static std::shared_ptr<const File> makeNamelessFile(const Path &folder) {
  std::string name = (folder / "stan-samples-XXXXXX").string();
  int descriptor = mkstemp(name.data());
  if (descriptor < 0) {
    std::string cause = std::generic_category().message(errno);
    fail("cannot make a file for the samples in '{}': {}; {}", folder.string(),
         cause, Advice);
  }
  close(descriptor);
  auto file = std::make_shared<File>(name, O_RDWR | O_NOFOLLOW);
  unlink(name.c_str());
  return file;
}

void DiskTable::addInPlace(const Path &path, size_t offset, size_t stride,
                           size_t rows) {
  extents.push_back(
      {count, std::make_shared<File>(path, O_RDONLY), offset, stride});
  count += rows;
}

void DiskTable::addSpooled(size_t rows) {
  Path folder = findSpoolFolder();
  if (!spoolFile)
    spoolFile = makeNamelessFile(folder);
  size_t bytes = saturatingProduct(rows, width);
  std::error_code unknown;
  if (size_t free = std::filesystem::space(folder, unknown).available;
      bytes > free)
    fail("the samples need {} in '{}', but {} is free; {}", formatBytes(bytes),
         folder.string(), formatBytes(free), Advice);
  extents.push_back({count, spoolFile, announcedBytes, width});
  announcedBytes += bytes;
  count += rows;
}

void DiskTable::spool(std::span<const std::byte> row) {
  unwritten.insert(unwritten.end(), row.begin(), row.end());
  if (unwritten.size() < std::min(BlockBytes, announcedBytes - writtenBytes))
    return;
  try {
    spoolFile->append(unwritten);
  } catch (const Error &error) {
    fail("{}; {}", error.what(), Advice);
  }
  writtenBytes += unwritten.size();
  unwritten.clear();
}

void DiskTable::moveRowsToEnd(std::span<const int32_t> chosen) {
  origins.resize(count);
  std::iota(origins.begin(), origins.end(), 0);
  std::erase_if(origins, [&](int32_t row) {
    return std::ranges::binary_search(chosen, row);
  });
  origins.insert(origins.end(), chosen.begin(), chosen.end());
}

void DiskTable::read(size_t row, std::byte *to) const {
  if (!origins.empty())
    row = static_cast<size_t>(origins[row]);
  const Extent &extent =
      *std::prev(std::ranges::upper_bound(extents, row, {}, &Extent::firstRow));
  extent.file->read(extent.offset + (row - extent.firstRow) * extent.stride,
                    {to, width});
}

void Rows::gather(std::span<const int32_t> rows, std::byte *to) const {
  if (width == 0)
    return;
  for (int32_t number : rows) {
    auto row = static_cast<size_t>(number);
    if (disk)
      disk->read(row, to);
    else
      std::memcpy(to, &memory[row * width], width);
    to += width;
  }
}

void Rows::forEachBlock(
    size_t count,
    const std::function<void(size_t, std::span<const std::byte>)> &visit)
    const {
  if (count * width == 0)
    return;
  if (!disk) {
    visit(0, memory.first(count * width));
    return;
  }
  size_t blockRows = std::max<size_t>(1, BlockBytes / width);
  std::vector<std::byte> block;
  for (size_t first = 0; first < count; first += blockRows) {
    block.resize(std::min(blockRows, count - first) * width);
    for (size_t i = 0; i < block.size() / width; ++i)
      disk->read(first + i, &block[i * width]);
    visit(first, block);
  }
}

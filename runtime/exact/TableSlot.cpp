//===- TableSlot.cpp - A table's place in the cache -----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/exact/TableSlot.h"

#include "runtime/CacheFolder.h"
#include "runtime/Text.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>

using namespace stan;
using exact::TableSlot;
namespace fs = std::filesystem;

static Path getSlotDirectory(const exact::Digest &key) {
  std::optional<Path> cache = findCacheFolder();
  if (!cache)
    fail("$STAN_CACHE_DIR and $HOME are not set");
  return *cache / "tables" / exact::formatDigest(key);
}

bool exact::isTableStored(const Digest &key) {
  std::error_code unreadable;
  return fs::exists(getSlotDirectory(key) / TableSlot::FileName, unreadable);
}

static Path makeSlotFolder(const exact::Digest &key) {
  Path folder = getSlotDirectory(key);
  std::error_code error;
  if (fs::create_directories(folder, error); error)
    fail("cannot make '{}': {}", folder.string(), error.message());
  return folder;
}

TableSlot::TableSlot(const Digest &key, const std::function<void()> &onWaiting)
    : folder(makeSlotFolder(key)), lock(folder, O_RDONLY | O_DIRECTORY) {
  if (lock.tryLock())
    return;
  onWaiting();
  while (!lock.tryLock())
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

void TableSlot::markUsed() const {
  std::error_code readOnly;
  fs::last_write_time(file(), fs::file_time_type::clock::now(), readOnly);
}

namespace {
struct KeptFile {
  Path path;
  size_t bytes;
  fs::file_time_type lastUse;
};
} // namespace

/// The tables in the slots beside `own`, with what killed runs left of some.
static std::vector<KeptFile> findOtherTables(const Path &own,
                                             const std::string &name) {
  std::vector<KeptFile> files;
  std::error_code gone;
  for (const auto &slot : fs::directory_iterator(own.parent_path(), gone)) {
    for (const Path &path :
         {slot.path() / name,
          slot.path() / (name + AtomicFile::TemporarySuffix)}) {
      size_t bytes = fs::file_size(path, gone);
      if (!gone && slot.path() != own)
        files.push_back({path, bytes, fs::last_write_time(path, gone)});
    }
  }
  return files;
}

void TableSlot::makeRoom(size_t bytes, size_t limit) const {
  if (access(folder.c_str(), W_OK) != 0)
    fail("'{}' is read-only", folder.string());

  std::vector<KeptFile> others = findOtherTables(folder, file().filename());
  std::ranges::sort(others, {}, &KeptFile::lastUse);
  size_t total = bytes;
  for (const KeptFile &other : others)
    total += other.bytes;
  std::error_code ignored;
  for (const KeptFile &other : others) {
    if (total <= limit)
      break;
    const File slot(other.path.parent_path(), O_RDONLY | O_DIRECTORY);
    if (slot.tryLock() && fs::remove(other.path, ignored))
      total -= other.bytes;
  }

  if (size_t free = fs::space(folder, ignored).available; bytes > free)
    fail("only {} is free in '{}'", formatBytes(free), folder.string());
}

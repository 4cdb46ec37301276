//===- Npz.cpp - NumPy's .npz archives ------------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A zip archive of .npy files, stored or deflated.
//
//===----------------------------------------------------------------------===//

#include "runtime/data/ArrayFile.h"

#include "runtime/Text.h"

#include <fcntl.h>
#if STAN_HAS_MINIZIP
#include <minizip/unzip.h>
#endif

#include <algorithm>
#include <array>

using namespace stan;

static constexpr std::string_view MemberSuffix = ".npy";
static constexpr size_t MaxNameBytes = 1024;

bool stan::isNpz(const Path &path) {
  // The first member's header has its name's length at 26, and the name at 30.
  std::string start = readFileStart(path, MaxNameBytes);
  return start.size() > 30 && start.starts_with("PK\3\4") &&
         start.substr(30, static_cast<uint8_t>(start[26]))
             .ends_with(MemberSuffix);
}

ArrayFile stan::readNpzHeader(const NpzMember &member) {
  if (std::optional<ArrayFile> array = readNpyHeader(member.open))
    return *array;
  fail("'{}' is not an .npy array", member.open()->path());
}

#if STAN_HAS_MINIZIP

namespace {
class Archive {
public:
  explicit Archive(const Path &path)
      : path(path.string()), size(File(path, O_RDONLY).size()),
        handle(unzOpen64(path.c_str()), unzClose) {
    if (!handle)
      fail("'{}' is truncated, or is not a zip archive: it has no list of "
           "members",
           this->path);
  }

  unzFile get() const { return handle.get(); }
  size_t fileBytes() const { return size; }

  void check(int status) const {
    if (status == UNZ_CRCERROR)
      fail("'{}' is damaged: a checksum is wrong", path);
    if (status < 0)
      fail("'{}' is damaged, or is compressed otherwise than by deflate", path);
  }

private:
  std::string path;
  size_t size;
  std::unique_ptr<std::remove_pointer_t<unzFile>, int (*)(unzFile)> handle;
};

class MemberStream : public InputStream {
public:
  MemberStream(const Path &path, const std::string &key, unz64_file_pos place)
      : InputStream(formatText("{}[{}]", path.string(), key)), archive(path) {
    archive.check(unzGoToFilePos64(archive.get(), &place));
    archive.check(unzGetCurrentFileInfo64(archive.get(), &info, nullptr, 0,
                                          nullptr, 0, nullptr, 0));
    if ((info.flag & 1) != 0)
      fail("'{}' is encrypted", path.string());
    archive.check(unzOpenCurrentFile(archive.get()));
  }

  bool isCompressed() const override { return info.compression_method != 0; }
  size_t storedBytes() const override {
    return std::min<size_t>(info.compressed_size, archive.fileBytes());
  }

private:
  size_t fill(std::span<std::byte> to) override {
    size_t filled = 0;
    while (isOpen && filled < to.size()) {
      auto wanted = static_cast<unsigned>(
          std::min<size_t>(to.size() - filled, INT32_MAX));
      int count = unzReadCurrentFile(archive.get(), &to[filled], wanted);
      archive.check(count);
      filled += static_cast<size_t>(count);
      isOpen = count > 0;
      // Closing the member is what verifies its checksum.
      if (!isOpen)
        archive.check(unzCloseCurrentFile(archive.get()));
    }
    return filled;
  }

  Archive archive;
  unz_file_info64 info{};
  bool isOpen = true;
};
} // namespace

std::vector<NpzMember> stan::listNpzMembers(const Path &path) {
  Archive archive(path);
  std::vector<NpzMember> members;
  for (int status = unzGoToFirstFile(archive.get());
       status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(archive.get())) {
    archive.check(status);
    std::array<char, MaxNameBytes + 1> name{};
    unz64_file_pos place{};
    archive.check(unzGetCurrentFileInfo64(archive.get(), nullptr, name.data(),
                                          MaxNameBytes, nullptr, 0, nullptr,
                                          0));
    archive.check(unzGetFilePos64(archive.get(), &place));
    std::string key = name.data();
    if (!key.ends_with(MemberSuffix))
      continue;
    key.resize(key.size() - MemberSuffix.size());
    members.push_back({key, [path, key, place] {
                         return std::make_unique<MemberStream>(path, key,
                                                               place);
                       }});
  }
  return members;
}

#else

std::vector<NpzMember> stan::listNpzMembers(const Path &path) {
  failWithoutLibrary(path.string(), "an .npz archive", "libminizip-dev");
}

#endif

//===- TableKey.cpp - All that decides a table of results -----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/exact/TableKey.h"

#include "runtime/CacheFolder.h"
#include "runtime/Text.h"
#include "runtime/exact/TableSlot.h"

#include <algorithm>
#include <future>
#include <numeric>
#include <thread>

using namespace stan;
using namespace stan::exact;

/// More would only wait for memory, and fewer bytes are not worth a thread.
static constexpr size_t MostHashers = 16;
static constexpr size_t LeastBytesPerHasher = size_t{4} << 20;

static std::vector<Digest> digestSamples(const Dataset &data, int threads) {
  const Rows rows = data.inputRows();
  size_t cores = threads > 0 ? threads : std::thread::hardware_concurrency();
  size_t hashers = std::clamp<size_t>(
      std::min(cores, data.size() * rows.rowBytes() / LeastBytesPerHasher), 1,
      MostHashers);

  std::vector<Digest> digests(data.size());
  auto digestShare = [&](size_t share) {
    std::vector<std::byte> sample(rows.rowBytes());
    for (size_t i = data.size() * share / hashers;
         i < data.size() * (share + 1) / hashers; ++i) {
      auto id = static_cast<int32_t>(i);
      rows.gather({&id, 1}, sample.data());
      digests[i] = digestOf(sample);
    }
  };
  std::vector<std::future<void>> shares;
  for (size_t share = 1; share < hashers; ++share)
    shares.push_back(std::async(std::launch::async | std::launch::deferred,
                                digestShare, share));
  digestShare(0);
  for (std::future<void> &share : shares)
    share.get();
  return digests;
}

static void addProgram(Digester &key, const Session &session,
                       const Settings &settings, const std::string &suffix) {
  const Manifest &model = session.manifest();
  const FillSpec fill = model.fill.value_or(FillSpec());
  key.addField(bytesOf(fill.program + suffix));
  key.addField(bytesOf(session.deviceArithmetic()));
  for (const EntryMatrix &matrix : model.entries)
    key.addField(bytesOf(
        formatText("{} {} {} {} {}", matrix.offset, matrix.bytes, matrix.bits,
                   formatShape(matrix.shape), formatShape(matrix.strides))));

  for (const std::string &name : fill.reads) {
    for (const Variable &variable : model.variables) {
      if (variable.name != name)
        continue;
      key.addField(bytesOf(variable.strides));
      key.addField(bytesOf(session.download(variable)));
    }
    if (auto setting = settings.layerSettings.find(name);
        setting != settings.layerSettings.end())
      key.addField(std::as_bytes(std::span(&setting->second, 1)));
  }
}

/// Release 0.1.0 appended a hash of its own runtime to the program in a key,
/// and named a directory of the cache after that hash.
static std::vector<std::string> listReleaseSuffixes() {
  constexpr std::string_view Prefix = "runtime-";
  std::vector<std::string> suffixes;
  std::error_code unreadable;
  for (const auto &entry : std::filesystem::directory_iterator(
           findCacheFolder().value_or(""), unreadable))
    if (const std::string name = entry.path().filename();
        name.starts_with(Prefix))
      suffixes.push_back(name.substr(Prefix.size()));
  return suffixes;
}

TableKey TableKey::make(const Session &session, const Settings &settings,
                        const Dataset &data, int threads) {
  std::vector<Digest> digests = digestSamples(data, threads);
  std::vector<int32_t> samples(digests.size());
  std::iota(samples.begin(), samples.end(), 0);
  std::ranges::sort(samples, {}, [&](int32_t id) { return digests[id]; });

  // The program has the samples' shape, so their size tells bytes from floats.
  auto computeDigest = [&](const std::string &suffix) {
    Digester key;
    addProgram(key, session, settings, suffix);
    for (int32_t id : samples)
      key.append(bytesOf(digests[id]));
    return key.result();
  };
  Digest digest = computeDigest("");
  for (const std::string &suffix : listReleaseSuffixes())
    if (const Digest stored = computeDigest(suffix); isTableStored(stored))
      digest = stored;
  return {digest, session.manifest().entryRowBytes, std::move(samples)};
}

std::vector<int32_t> TableKey::rows() const {
  std::vector<int32_t> rows(samples.size());
  for (size_t row = 0; row < samples.size(); ++row)
    rows[samples[row]] = static_cast<int32_t>(row);
  return rows;
}

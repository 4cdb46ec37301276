//===- StreamingTest.cpp - Streamed runs equal resident ones --------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Loading.h"

#include "runtime/HostMemory.h"
#include "runtime/Random.h"
#include "runtime/Session.h"

#include <cmath>
#include <csignal>
#include <cstdlib>
#include <numeric>

using namespace stan;
using namespace stan::test;

static std::string drawBytes(size_t count, uint64_t seed = 0) {
  RandomStream random(seed, "bytes");
  std::string bytes(count, '\0');
  for (char &byte : bytes)
    byte = static_cast<char>(random.next());
  return bytes;
}

static std::string drawLabels(size_t count, size_t classes) {
  std::string labels = drawBytes(count, 1);
  for (char &label : labels)
    label = static_cast<char>(static_cast<unsigned char>(label) % classes);
  return labels;
}

template <class T>
static std::string drawNumbers(size_t count) {
  std::vector<T> numbers;
  for (char byte : drawBytes(count))
    numbers.push_back(static_cast<T>(byte) / 7);
  return raw(numbers);
}

static std::string readAll(const Rows &rows, size_t count) {
  std::vector<int32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<std::byte> bytes(count * rows.rowBytes());
  rows.gather(numbers, bytes.data());
  return raw(bytes);
}

namespace {
/// Sets $TMPDIR for as long as it lives.
class SpoolFolder {
public:
  explicit SpoolFolder(const Path &path) {
    if (const char *value = std::getenv("TMPDIR"))
      former = value;
    setenv("TMPDIR", path.c_str(), 1);
  }
  ~SpoolFolder() {
    if (former)
      setenv("TMPDIR", former->c_str(), 1);
    else
      unsetenv("TMPDIR");
  }

private:
  std::optional<std::string> former;
};

class OnDisk : public Loading {
protected:
  static constexpr size_t Count = 37;

  OnDisk() {
    input = {"x", {2, 3}, RecipeValue("image"), RecipeValue("std")};
    put("train_y.npy", npy("|u1", {Count}, drawLabels(Count, 2)));
  }

  Dataset loadToDisk() {
    options.memoryLimit = 0;
    return load();
  }

  void expectTheSameAsInMemory() {
    options.memoryLimit = SIZE_MAX;
    Dataset held = load();
    Dataset kept = loadToDisk();
    ASSERT_TRUE(kept.inputs.empty());
    ASSERT_EQ(kept.trainCount, held.trainCount);
    EXPECT_EQ(readAll(kept.inputRows(), kept.size()), raw(held.inputs));
    EXPECT_EQ(readAll(kept.targetRows(), kept.size()), raw(held.targets));
    EXPECT_EQ(kept.checksum, held.checksum);
    held.inputsAreRaw = kept.inputsAreRaw = true;
    Normalization expected = Normalization::make(input, held);
    Normalization actual = Normalization::make(input, kept);
    EXPECT_EQ(actual.shift, expected.shift);
    EXPECT_EQ(actual.scale, expected.scale);
  }
};

class Streaming : public Training {
protected:
  Streaming() {
    model.guard = "last";
    model.recipe = R"("epochs": 4, "lr": 0.1, "momentum": 0.9, "seed": 7,
                      "memo_threshold": 0.5)";
    putSplit("train", 70);
    putSplit("val", 21);
  }

  void expectTheSameAsResident() {
    model.deviceBytes = size_t{1} << 30;
    model.beforeStep = nullptr;
    Outcome resident = run("--resume", "resident");
    ASSERT_TRUE(resident.is(0, ""));
    ASSERT_FALSE(contains(resident.err, "streaming"));
    EXPECT_TRUE(get("run/weights.safetensors") ==
                get("resident/weights.safetensors"));
    for (const char *key : {"train_loss", "val_loss", "skipped"})
      EXPECT_EQ(metric(key), metric(key, "resident")) << key;
    std::filesystem::remove_all(root / "run");
  }
};
} // namespace

TEST_F(OnDisk, PlainFilesAreReadInPlace) {
  SpoolFolder absent(root / "absent");
  put("train_x.npy", npy("|u1", {Count, 6}, drawBytes(Count * 6)));
  expectTheSameAsInMemory();
  put("train_x.npy", npy("<f4", {Count, 6}, drawNumbers<float>(Count * 6)));
  expectTheSameAsInMemory();
  put("val_x.npy", npy("<f4", {2, 6}, drawNumbers<float>(12)));
  put("val_y.npy", npy("|u1", {2}, drawLabels(2, 2)));
  expectTheSameAsInMemory();
}

TEST_F(OnDisk, CifarRecordsAreReadInPlace) {
  SpoolFolder absent(root / "absent");
  std::filesystem::remove(root / "train_y.npy");
  input.shape = {3, 32, 32};
  target.classes = 10;
  uint64_t seed = 0;
  for (const char *name : {"data_batch_1.bin", "data_batch_2.bin"})
    put(name, "\1" + drawBytes(3072, ++seed) + "\7" + drawBytes(3072, 9));
  expectTheSameAsInMemory();
}

TEST_F(OnDisk, OtherFilesAreSpooledAndLeaveNothing) {
  std::filesystem::create_directory(root / ".spool");
  SpoolFolder folder(root / ".spool");
  for (const std::string &content :
       {gzip(idx({Count, 6}, drawBytes(Count * 6))),
        npy("<f8", {Count, 6}, drawNumbers<double>(Count * 6)),
        npy(">i2", {Count, 6}, drawBytes(Count * 12)),
        npy("|u1", {Count, 2, 3}, drawBytes(Count * 6), true)}) {
    put("train_x.npy", content);
    expectTheSameAsInMemory();
  }
  Dataset kept = loadToDisk();
  EXPECT_TRUE(std::filesystem::is_empty(root / ".spool"));

  SpoolFolder absent(root / "absent");
  EXPECT_TRUE(refuses("set $TMPDIR"));
}

TEST_F(OnDisk, TargetValuesStayThereToo) {
  put("train_x.npy", npy("|u1", {Count, 6}, drawBytes(Count * 6)));
  target = {TargetSpec::Kind::Values, 0, {2}};
  expectTheSameAsInMemory();
  put("train_y.npy", npy("<f8", {Count, 2}, drawNumbers<double>(Count * 2)));
  expectTheSameAsInMemory();
  EXPECT_TRUE(loadToDisk().targets.empty());
}

TEST_F(OnDisk, BadValuesAreStillRefused) {
  Floats values(Count * 6);
  values[20] = NAN;
  put("train_x.npy", npy("<f4", {Count, 6}, raw(values)));
  options.memoryLimit = 0;
  EXPECT_TRUE(refuses("sample 3 of"));
}

/// A batch is 64 bytes, so these give slices of one, two and five batches.
TEST_F(Streaming, AnyWindowGivesTheSameBits) {
  for (std::string size : {"192", "0.4kB", "1KiB"}) {
    SCOPED_TRACE(size);
    EXPECT_TRUE(run("--data-memory " + size)
                    .is(0, "streaming 1.5 kB of samples from disk"));
    expectTheSameAsResident();
  }
  EXPECT_FALSE(contains(run("--data-memory 2kB").err, "streaming"));
}

TEST_F(Streaming, ASmallDeviceSwitchesItOn) {
  model.deviceBytes = 2000;
  EXPECT_TRUE(run("").is(0, "from the host's memory"));
  expectTheSameAsResident();
}

TEST_F(Streaming, ResumesEitherWay) {
  for (const auto &[before, after] :
       {std::pair{"--data-memory 400", "--data-memory 192"},
        {"--data-memory 400", ""},
        {"", "--data-memory 400"}}) {
    model.beforeStep = [](size_t taken) {
      if (taken == 22)
        raise(SIGINT);
    };
    EXPECT_TRUE(run(before).is(1, "interrupted at step 23"));
    model.beforeStep = nullptr;
    EXPECT_TRUE(run(std::string("--resume ") + after).is(0, "resuming"));
    expectTheSameAsResident();
  }
}

TEST_F(Streaming, CheckpointsMayBreakIntoASlice) {
  EXPECT_TRUE(run("--data-memory 400 --checkpoint-seconds 0").is(0, ""));
  expectTheSameAsResident();
}

TEST_F(Streaming, FailuresAreReported) {
  EXPECT_TRUE(run("--data-memory 191")
                  .is(1, "needs 192 bytes, but --data-memory is 191 bytes"));
  for (std::string size : {"much", "-1", "3XB", "3kBB", "1.2.3", "99EB"})
    EXPECT_TRUE(run("--data-memory " + size).is(2, "--data-memory")) << size;
  model.beforeStep = [&](size_t) {
    std::filesystem::resize_file(root / "data/train_x.npy", 200);
  };
  EXPECT_TRUE(run("--data-memory 192").is(1, "train_x.npy' is truncated"));
}

TEST_F(Streaming, PredictionsAndInputsAreThoseOfTheSamples) {
  Manifest manifest = Manifest::parse(model.manifest());
  std::vector<std::string> notes;
  Dataset data =
      loadDataset(root / "data", manifest.input, manifest.target, 0, notes);
  std::vector<int32_t> ids(data.size());
  std::iota(ids.rbegin(), ids.rend(), 0);
  auto predict = [&](size_t limit) {
    Session session(manifest, Settings::resolve(manifest, {}),
                    model.factory()({}));
    session.setNormalization(Normalization::make(manifest.input, data));
    EXPECT_EQ(session.setOrStreamData(data, limit) > 0, limit < SIZE_MAX);
    EXPECT_EQ(raw(session.readInput(5, Features)),
              raw(data.inputs).substr(5 * Features, Features));
    return session.predict(ids);
  };
  EXPECT_EQ(predict(400), predict(SIZE_MAX));
}

TEST_F(Scratch, TheTightestControlGroupCounts) {
  auto room = [&] {
    return detail::roomInGroups(root / "own", root / "mount");
  };
  EXPECT_EQ(room(), SIZE_MAX);
  put("own", "0::/jobs/ours\n");
  put("mount/jobs/ours/memory.max", "max\n");
  put("mount/jobs/memory.max", "5000\n");
  put("mount/jobs/memory.stat", "anon 1000\nfile 3000\n");
  put("mount/memory.max", "9000\n");
  EXPECT_EQ(room(), 4000U);
  put("own", "5:cpu:/other\n4:memory:/ours\n");
  put("mount/memory/ours/memory.limit_in_bytes", "700\n");
  put("mount/memory/ours/memory.stat", "rss 1\ntotal_rss 200\n");
  EXPECT_EQ(room(), 500U);
}

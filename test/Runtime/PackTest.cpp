//===- PackTest.cpp - Trials that share launches --------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/search/Pack.h"
#include "Fixture.h"
#include "runtime/Random.h"

#include <csignal>
#include <deque>
#include <future>

using namespace stan;
using stan::search::Pack;

/// The order of steps, their kind and their feeds all show in the result.
static uint64_t fold(uint64_t value, Step step, uint64_t feed) {
  return value * 31 + static_cast<uint64_t>(step) + feed;
}

namespace {
/// A trial's state, its entries and its feed are each one word.
class FoldingDevice : public Device {
public:
  std::string description() const override { return "folding"; }
  size_t freeBytes() const override { return SIZE_MAX; }
  Peaks peaks(bool /*isBf16*/) override { return {}; }
  std::byte *allocate(size_t bytes) override {
    return blocks.emplace_back(bytes).data();
  }
  void upload(std::byte *to, std::span<const std::byte> from) override {
    std::ranges::copy(from, to);
  }
  void download(std::span<std::byte> to, const std::byte *from) override {
    std::copy_n(from, to.size(), to.begin());
  }
  /// The one gain is the trial's entry.
  bool selectSamples(LossColumn losses, SampleQuota /*quota*/,
                     std::span<float> gains) override {
    gains[0] =
        static_cast<float>(*reinterpret_cast<const uint64_t *>(losses.first));
    return true;
  }
  void warmUp(Step, const Memory &, size_t) override {}
  std::vector<double> timeLaunches(const Memory &,
                                   std::span<const std::byte>) override {
    return {};
  }

  size_t run(Step step, const Memory &memory, size_t count,
             std::span<const std::byte> feeds,
             const Progress &progress) override {
    if (step == Step::Fill)
      throw Error("the device is broken");
    rows.push_back(memory.trials);
    const std::vector<uint64_t> words = test::valuesOf<uint64_t>(feeds);
    for (size_t done = 0; done < count;) {
      for (int trial = 0; trial < memory.trials; ++trial) {
        auto &state =
            *reinterpret_cast<uint64_t *>(memory.ofTrial(trial).state);
        auto &entry =
            *reinterpret_cast<uint64_t *>(memory.ofTrial(trial).entries);
        state =
            fold(state, step, words.at(done * memory.trials + trial) + entry++);
      }
      if (!progress(++done))
        return done;
    }
    return count;
  }

  /// How many trials each launch had.
  std::vector<int> rows;

private:
  std::deque<std::vector<std::byte>> blocks;
};

class Packs : public ::testing::Test {
protected:
  static constexpr int Seats = 5;

  /// Takes all seats, and then has a thread play in each.
  void play(const std::function<void(Pack::Seat &, uint64_t)> &player) {
    auto owned = std::make_unique<FoldingDevice>();
    device = owned.get();
    constexpr size_t Word = sizeof(uint64_t);
    pack = std::make_shared<Pack>(std::move(owned),
                                  Memory{.trials = Seats,
                                         .stateBytes = Word,
                                         .feedBytes = Word,
                                         .entryRowBytes = Word,
                                         .entryRows = 1},
                                  std::make_shared<std::mutex>());
    std::vector<std::unique_ptr<Pack::Seat>> seats(Seats);
    for (auto &seat : seats)
      seat = std::make_unique<Pack::Seat>(pack);
    std::vector<std::future<void>> threads(Seats);
    for (int i = 0; i < Seats; ++i)
      threads[i] = std::async(std::launch::async, [&, i] {
        const std::unique_ptr<Pack::Seat> seat = std::move(seats[i]);
        player(*seat, i);
      });
    for (std::future<void> &thread : threads)
      thread.get();
  }

  FoldingDevice *device = nullptr;
  std::shared_ptr<Pack> pack;
};
} // namespace

static bool neverStop(size_t /*stepsDone*/) { return true; }

TEST_F(Packs, LaunchOnceForAll) {
  play([](Pack::Seat &seat, uint64_t) {
    const std::vector<uint64_t> feeds(7);
    EXPECT_EQ(seat.lend()->run(Step::Train, seat.addresses(), 7, bytesOf(feeds),
                               neverStop),
              7U);
  });
  EXPECT_EQ(device->rows, std::vector{Seats});
}

/// Runs a few calls of any kind and length, some of which it cuts short.
static void playAtRandom(Pack::Seat &seat, RandomStream &random) {
  const std::unique_ptr<Device> own = seat.lend();
  const Memory memory = seat.addresses();
  uint64_t expected = 0, entry = 0;
  for (uint64_t calls = random.next() % 6; calls > 0; --calls) {
    const auto step = static_cast<Step>(random.next() % 3);
    std::vector<uint64_t> feeds(1 + random.next() % 9);
    std::ranges::generate(feeds, [&] { return random.next(); });
    const size_t limit = 1 + random.next() % 12;
    const size_t ran = own->run(step, memory, feeds.size(), bytesOf(feeds),
                                [&](size_t done) { return done < limit; });
    ASSERT_EQ(ran, std::min(limit, feeds.size()));
    for (uint64_t feed : std::span(feeds).first(ran))
      expected = fold(expected, step, feed + entry++);
    std::array<uint64_t, 1> state = {};
    own->download(writableBytesOf(state), memory.state);
    EXPECT_EQ(state[0], expected);
    std::array<float, 1> gains = {};
    ASSERT_TRUE(own->selectSamples({memory.entries}, {}, gains));
    EXPECT_EQ(gains[0], static_cast<float>(entry));
  }
}

TEST_F(Packs, GiveEachTrialWhatItWouldGetAlone) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    play([seed](Pack::Seat &seat, uint64_t player) {
      RandomStream random(seed, "player", player);
      for (uint64_t trials = random.next() % 4; trials > 0; --trials)
        playAtRandom(seat, random);
    });
  }
}

TEST_F(Packs, TellAllOfAFailure) {
  play([](Pack::Seat &seat, uint64_t) {
    const std::vector<uint64_t> feeds(1);
    EXPECT_TRUE(test::isRefused(
        [&] {
          seat.lend()->run(Step::Fill, seat.addresses(), 1, bytesOf(feeds),
                           neverStop);
        },
        "broken"));
  });
}

TEST_F(Training, TrialsMeasureBulkyEntriesAgainRatherThanSaveThem) {
  // An epoch has six steps, and a period two epochs.
  constexpr size_t Steps = 18, Stop = 15;
  model.recipe = R"("epochs": 3, "lr": 0.1, "memo_threshold": 9)";
  for (const auto &[guard, rowBytes, saved] :
       {std::tuple<std::string, int, size_t>("last", 4, Stop),
        {"last", 4096, 12},
        {"counter", 4096, Stop}}) {
    const std::string out = guard + std::to_string(rowBytes);
    SCOPED_TRACE(out);
    model.guard = guard;
    model.entryRowBytes = rowBytes;
    ASSERT_EQ(run("", out + "-alone").status, 0);

    model.trained.clear();
    model.beforeStep = [&](size_t taken) {
      if (taken + 1 == Stop)
        std::raise(SIGINT);
    };
    const std::string flags = "--seeds 2 --pack 1 --checkpoint-seconds 0";
    ASSERT_TRUE(run(flags, out).is(1, "interrupted"));
    model.beforeStep = nullptr;
    model.trained.clear();
    ASSERT_EQ(run(flags + " --resume", out).status, 0);
    EXPECT_EQ(model.trained.size(), 2 * Steps - saved);
    EXPECT_EQ(get(out + "/seed-0/weights.safetensors"),
              get(out + "-alone/weights.safetensors"));
  }
}

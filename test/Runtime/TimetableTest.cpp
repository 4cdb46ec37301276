//===- TimetableTest.cpp - Tests of the order of presentation -------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

#include "runtime/Random.h"
#include "runtime/SampleOrder.h"
#include "runtime/Timetable.h"

#include <map>
#include <set>

using namespace stan;
using namespace stan::test;

namespace {
/// A run in batches of 4, which are named by letters where it is not shuffled.
struct Course {
  std::string guard = "last";
  size_t samples = 18;
  uint64_t warmup = 0, measure = 1, reuse = 1;
  std::optional<uint64_t> megaBatch = {};
  bool shuffles = false;

  uint64_t stepsPerEpoch() const { return (samples + Batch - 1) / Batch; }

  Settings settings() const {
    Settings settings;
    settings.shuffle = shuffles;
    settings.memoWarmup = warmup;
    settings.memoMeasure = measure;
    settings.memoReuse = reuse;
    settings.megaBatch = megaBatch;
    return settings;
  }

  Timetable timetable(uint64_t steps) const {
    Manifest model;
    model.batchSize = Batch;
    model.guard = guard;
    return {model, settings(), samples, steps};
  }

  struct Shown {
    uint64_t epoch;
    MemoPhase memo;
    std::vector<int32_t> ids, rows;
    bool operator==(const Shown &) const = default;
  };

  /// Each step is worked out afresh, as after resuming.
  std::vector<Shown> show(uint64_t steps) const {
    std::vector<Shown> shown;
    for (uint64_t step = 0; step < steps; ++step) {
      Pass pass = timetable(steps).passAt(step);
      SampleOrder order(settings(), samples, samples);
      auto [ids, rows] =
          order.of(pass).part((step - pass.firstStep) * Batch, Batch);
      shown.push_back({pass.epoch,
                       pass.memo,
                       {ids.begin(), ids.end()},
                       {rows.begin(), rows.end()}});
    }
    return shown;
  }

  /// Measuring steps are in capitals.
  std::string spell(uint64_t steps) const {
    std::string letters;
    for (const Shown &step : show(steps))
      letters += static_cast<char>((step.memo.measures ? 'A' : 'a') +
                                   step.ids.at(0) / Batch);
    return letters;
  }

  /// For each step, whether a checkpoint before it has entries.
  std::string spellNeeds(uint64_t steps) const {
    std::string marks;
    for (uint64_t step = 0; step <= steps; ++step)
      marks += timetable(steps).needsEntriesAt(step) ? '#' : '.';
    return marks;
  }

  static Course draw(RandomStream &random) {
    Course course{.guard = random.next() % 2 == 0 ? "last" : "counter",
                  .samples = 1 + random.next() % 24,
                  .warmup = random.next() % 2,
                  .measure = 1 + random.next() % 3,
                  .reuse = random.next() % 3,
                  .shuffles = true};
    if (uint64_t megaBatch = random.next() % 8)
      course.megaBatch = megaBatch;
    return course;
  }
};
} // namespace

TEST(Timetable, AMegaBatchHasItsWholePeriodBeforeTheNext) {
  EXPECT_EQ(Course{}.spell(15), "ABCDEabcdeABCDE");
  EXPECT_EQ((Course{.warmup = 1, .reuse = 2, .megaBatch = 2}.spell(20)),
            "abcde"
            "ABababCDcdcdEee");
  EXPECT_EQ((Course{.measure = 2, .megaBatch = 9}.spell(15)),
            "ABCDEABCDEabcde");
}

TEST(Timetable, TheLastPeriodIsCutEvenly) {
  Course course{.reuse = 2, .megaBatch = 2};
  EXPECT_EQ(course.spell(10), "ABabCDcdEe");
  EXPECT_EQ(course.spell(8), "ABabCDcE");
  EXPECT_EQ(course.spell(3), "ABC");
}

TEST(Timetable, EntriesAreNeededOnlyUntilTheyAreOverwritten) {
  Course course{.samples = 8, .warmup = 1, .measure = 2};
  EXPECT_EQ(course.spellNeeds(10), ".....###...");
  course.guard = "counter";
  EXPECT_EQ(course.spellNeeds(10), "...########");
  course.megaBatch = 1;
  EXPECT_EQ(course.spellNeeds(8), "...##.##.");
}

TEST(Timetable, EverySampleIsShownEquallyOftenAndFindsItsOwnRow) {
  RandomStream random(1, "courses");
  for (int round = 0; round < 300; ++round) {
    SCOPED_TRACE(round);
    Course course = Course::draw(random);
    uint64_t steps = 1 + random.next() % 40;
    Timetable timetable = course.timetable(steps);
    std::vector<uint64_t> showings(course.samples);
    struct Row {
      int32_t id = -1;
      uint64_t count = 0;
    };
    std::vector<Row> rows(timetable.entryRows());
    uint64_t step = 0;
    for (const Course::Shown &shown : course.show(steps)) {
      ASSERT_EQ(timetable.countSamples(step, step + 1), shown.ids.size());
      if (!timetable.needsEntriesAt(step++))
        std::ranges::fill(rows, Row{});
      for (int32_t id : shown.ids)
        ++showings.at(id);
      for (size_t i = 0; i < shown.rows.size(); ++i) {
        Row &row = rows.at(shown.rows[i]);
        bool reads = shown.memo.reuses ||
                     (course.guard == "counter" && shown.memo.count > 0);
        ASSERT_TRUE(!reads ||
                    (row.id == shown.ids[i] && row.count == shown.memo.count));
        if (shown.memo.measures)
          row = {shown.ids[i], shown.memo.count + 1};
      }
    }
    auto [least, most] = std::ranges::minmax(showings);
    EXPECT_GE(least, steps / course.stepsPerEpoch());
    EXPECT_LE(most, (steps - 1) / course.stepsPerEpoch() + 1);
  }
}

TEST(Timetable, TellsWhetherAnotherLengthChangesThePast) {
  RandomStream random(2, "courses");
  std::map<bool, int> outcomes;
  for (int round = 0; round < 200; ++round) {
    Course course = Course::draw(random);
    uint64_t one = 1 + random.next() % 30;
    uint64_t other = 1 + random.next() % 30;
    std::vector<Course::Shown> ours = course.show(one);
    std::vector<Course::Shown> theirs = course.show(other);
    for (uint64_t steps = 0; steps <= std::min(one, other); ++steps) {
      bool isSame = std::ranges::equal(std::span(ours).first(steps),
                                       std::span(theirs).first(steps));
      ASSERT_EQ(
          course.timetable(one).beginsLike(course.timetable(other), steps),
          isSame)
          << round;
      ++outcomes[isSame];
    }
  }
  EXPECT_GT(outcomes[false], 50);
}

TEST(Timetable, EachPassAndEachPeriodIsShuffledAnew) {
  Course course{.samples = 64, .reuse = 2, .megaBatch = 4, .shuffles = true};
  std::set<std::vector<int32_t>> orders;
  std::set<std::set<int32_t>> megaBatches;
  SampleOrder order(course.settings(), course.samples, course.samples);
  for (uint64_t step = 0; step < 96; step += 4) {
    auto ids = order.of(course.timetable(96).passAt(step)).ids;
    orders.emplace(ids.begin(), ids.end());
    megaBatches.emplace(ids.begin(), ids.end());
  }
  EXPECT_EQ(orders.size(), 24U);
  EXPECT_EQ(megaBatches.size(), 8U);
}

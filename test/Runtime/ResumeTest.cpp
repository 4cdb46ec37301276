//===- ResumeTest.cpp - Tests of checkpoints and --resume -----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

#include "runtime/Checkpoint.h"
#include "runtime/Random.h"
#include "runtime/RunFolder.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

using namespace stan;
using namespace stan::test;

namespace {
/// "whole" holds an unbroken run of 30 steps that uses every kind of state.
class Resume : public Training {
protected:
  Resume() {
    model.guard = "last";
    model.recipe = R"("epochs": 5, "lr": 0.1, "momentum": 0.9, "seed": 7,
                      "memo_reuse": 2, "memo_threshold": 0.5,
                      "schedule": "inv", "lr_gamma": 0.1)";
    EXPECT_TRUE(run("", "whole").is(0, ""));
  }

  void expectResumesToTheSameEnd() {
    model.beforeStep = nullptr;
    ASSERT_TRUE(run("--resume").is(0, ""));
    EXPECT_EQ(get("run/weights.safetensors"), get("whole/weights.safetensors"));
    for (const char *key :
         {"epoch", "step", "train_loss", "val_loss", "val_accuracy", "skipped"})
      EXPECT_EQ(metric(key), metric(key, "whole")) << key;
    std::filesystem::remove_all(root / "run");
  }

  void raiseBeforeStep(size_t step, int signal) {
    model.beforeStep = [=](size_t taken) {
      if (taken == step)
        raise(signal);
    };
  }

  /// Starts a run, with a checkpoint at every step, in a child process.
  pid_t spawn() {
    pid_t child = fork();
    if (child == 0)
      _exit(run("--resume --checkpoint-seconds 0").status);
    return child;
  }

  uint64_t savedStep() const {
    return readCheckpointStep(root / "run/checkpoint.safetensors");
  }
};
} // namespace

TEST_F(Resume, AShorterRunCanBeExtended) {
  ASSERT_GT(metric("skipped", "whole")[1], 0);
  for (const char *length : {"--steps 1", "--steps 9", "--epochs 2", ""}) {
    SCOPED_TRACE(length);
    ASSERT_TRUE(run(length).is(0, ""));
    size_t taken = model.trained.size();
    expectResumesToTheSameEnd();
    EXPECT_EQ(taken + model.trained.size(), 30U);
  }
}

TEST_F(Resume, AfterBeingKilledAtAStep) {
  for (size_t step : {0, 1, 6, 10, 29}) {
    SCOPED_TRACE(step);
    raiseBeforeStep(step, SIGKILL);
    int status = 0;
    waitpid(spawn(), &status, 0);
    ASSERT_TRUE(WIFSIGNALED(status));
    expectResumesToTheSameEnd();
    EXPECT_EQ(model.trained.size(), 30 - step);
  }
}

TEST_F(Resume, AfterBeingKilledAtAnyMoment) {
  RandomStream random(1, "delays");
  for (int round = 0; round < 5; ++round) {
    for (int attempt = 0; attempt < 4; ++attempt) {
      pid_t child = spawn();
      ASSERT_GT(child, 0);
      usleep(static_cast<useconds_t>(random.next() % 10'000));
      kill(child, SIGKILL);
      int status = 0;
      waitpid(child, &status, 0);
      EXPECT_TRUE(WIFSIGNALED(status) || WEXITSTATUS(status) == 0);
    }
    expectResumesToTheSameEnd();
  }
}

TEST_F(Resume, AnInterruptSavesFirst) {
  for (int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // The tests may run under nohup.
    std::signal(signal, SIG_DFL);
    raiseBeforeStep(8, signal);
    EXPECT_TRUE(run("").is(1, "interrupted at step 9 of 30"));
    EXPECT_EQ(savedStep(), 9U);
    EXPECT_EQ(metric("step"), (std::vector<double>{6, 9}));
    expectResumesToTheSameEnd();
  }
}

TEST_F(Resume, ARunUnderNohupIgnoresAHangUp) {
  const auto formerHandler = std::signal(SIGHUP, SIG_IGN);
  raiseBeforeStep(8, SIGHUP);
  EXPECT_TRUE(run("").is(0, ""));
  std::signal(SIGHUP, formerHandler);
}

TEST_F(Resume, AKilledRunGivesItsNewestWeights) {
  namespace fs = std::filesystem;
  auto predict = [&](const std::string &name) {
    const Outcome outcome =
        runCommand("--input @/data/val_x.npy --predict @/" + name);
    EXPECT_TRUE(outcome.is(0, ""));
    return outcome.out;
  };
  ASSERT_TRUE(run("--steps 20", "expected").is(0, ""));
  ASSERT_TRUE(run("--steps 6").is(0, ""));
  const std::string outdated = get("run/weights.safetensors");
  const std::string outdatedLines = predict("run");
  raiseBeforeStep(14, SIGKILL);
  waitpid(spawn(), nullptr, 0);
  model.beforeStep = nullptr;
  const std::string expected = get("expected/weights.safetensors");
  EXPECT_EQ(get("run/weights.safetensors"), expected);

  // As if only the checkpoint had been written, in a resumed run or a first
  // one.
  put("run/weights.safetensors", outdated);
  for (const char *child : {"of-resumed", "of-first"}) {
    EXPECT_EQ(predict("run"), predict("expected"));
    EXPECT_TRUE(run("--lr 0 --steps 1 --init @/run/weights.safetensors", child)
                    .is(0, "those of step 20"));
    EXPECT_EQ(get(std::string(child) + "/weights.safetensors"), expected);
    fs::remove(root / "run/weights.safetensors");
  }

  // Weights that the user has put in a finished run are taken as they are.
  put("expected/weights.safetensors", outdated);
  EXPECT_EQ(predict("expected"), outdatedLines);
}

TEST_F(Resume, AFullDiskKeepsTheLastCheckpoint) {
  rlimit former{};
  getrlimit(RLIMIT_FSIZE, &former);
  model.beforeStep = [&](size_t taken) {
    rlimit capped = {1200, former.rlim_max};
    if (taken == 8)
      setrlimit(RLIMIT_FSIZE, &capped);
  };
  Outcome outcome = run("--checkpoint-seconds 0");
  setrlimit(RLIMIT_FSIZE, &former);
  EXPECT_TRUE(outcome.is(1, "goes on from the last good checkpoint"));
  EXPECT_EQ(savedStep(), 8U);
  EXPECT_FALSE(
      std::filesystem::exists(root / "run/checkpoint.safetensors.stan-tmp"));
  expectResumesToTheSameEnd();
}

TEST_F(Resume, ARunIsNeverOverwritten) {
  std::string metrics = get("whole/metrics.jsonl");
  EXPECT_TRUE(run("", "whole").is(1, "already holds a run"));
  std::filesystem::remove(root / "whole/checkpoint.safetensors");
  EXPECT_TRUE(run("--resume", "whole").is(1, "weights but no checkpoint"));
  EXPECT_EQ(get("whole/metrics.jsonl"), metrics);
}

TEST_F(Resume, OneTrainerAtATime) {
  RunFolder other(root / "whole");
  other.claim(true);
  EXPECT_TRUE(run("--resume", "whole").is(1, "another trainer is using"));
}

TEST_F(Resume, ChangesAreRefusedByName) {
  auto resume = [&](const std::string &flags) {
    return run("--resume " + flags, "whole");
  };
  EXPECT_TRUE(resume("--lr 0.2").is(1, "--lr was 0.1 and is now 0.2"));
  EXPECT_TRUE(resume("--seed 8").is(1, "--seed was 7 and is now 8"));
  EXPECT_TRUE(resume("--no-shuffle").is(1, "--no-shuffle was false"));
  EXPECT_TRUE(resume("--set drop1.rate=0").is(1, "--set drop1.rate was 0.5"));
  EXPECT_TRUE(resume("--epochs 4").is(1, "it has taken 30 steps"));
  EXPECT_TRUE(resume("--init @/whole/weights.safetensors")
                  .is(1, "--init was not given"));
  EXPECT_TRUE(resume("--threads 2").is(0, "resuming at step 30 of 30"));

  model.optimizer = "nesterov";
  EXPECT_TRUE(resume("").is(1, R"(--optimizer was "sgd")"));
  model.optimizer = "sgd";
  std::string inputs = get("data/val_x.npy");
  inputs.back() ^= 1;
  put("data/val_x.npy", inputs);
  EXPECT_TRUE(resume("").is(1, "--data holds other samples"));
  model.fingerprint = "2f";
  EXPECT_TRUE(resume("").is(1, "the model has changed"));
}

TEST_F(Resume, AStretchedScheduleIsMentioned) {
  ASSERT_TRUE(run("--schedule cosine --epochs 1").is(0, ""));
  EXPECT_TRUE(run("--schedule cosine --epochs 2 --resume")
                  .is(0, "spans 12 steps and not 6"));
}

TEST_F(Resume, ADamagedRunIsRefused) {
  auto resumeWith = [&](const std::string &name, const std::string &content) {
    put("whole/" + name, content);
    return run("--resume", "whole");
  };
  std::string name = "checkpoint.safetensors";
  std::string good = get("whole/" + name);
  std::string flipped = good;
  flipped[flipped.size() / 2] ^= 1;
  EXPECT_TRUE(resumeWith(name, flipped).is(1, "checksum is wrong"));
  EXPECT_TRUE(
      resumeWith(name, good.substr(0, good.size() - 1)).is(1, "truncated"));
  std::string version = R"("stan_version":")";
  good[good.find(version) + version.size()] = '9';
  EXPECT_TRUE(resumeWith(name, good).is(1, "has version 9"));
  EXPECT_TRUE(resumeWith("config.json", "[]").is(1, "config.json' is damaged"));
}

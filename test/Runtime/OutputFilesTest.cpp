//===- OutputFilesTest.cpp - Tests of what a command writes ---------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

#include "runtime/Signals.h"

#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

using namespace stan;
using namespace stan::test;
namespace fs = std::filesystem;

using OutputFiles = Training;

static constexpr const char *UserText = "{\"version\": 1}\n";

TEST_F(OutputFiles, ARunReplacesNoFileOfTheUsers) {
  for (const std::string name :
       {"model.mlir", "data.json", "report.html", "config.json",
        "metrics.jsonl", "weights.safetensors", "checkpoint.safetensors",
        "diverged.txt", "preprocessing.safetensors", "trace.json"}) {
    for (const char *flags : {"--explain", "--explain --resume"}) {
      fs::remove_all(root / "run");
      put("run/" + name, UserText);
      EXPECT_TRUE(run(flags).is(1, name + "', which is not from this run"));
      EXPECT_EQ(get("run/" + name), UserText);
      EXPECT_EQ(std::ranges::distance(fs::directory_iterator(root / "run")), 1);
    }
  }
}

TEST_F(OutputFiles, ARunLeavesOtherFilesBesideIt) {
  const auto names = {"run/config.json.tmp", "run/weights.safetensors.tmp",
                      "run/trace.json", "run/search.json",
                      "run/test_metrics.json"};
  for (const char *name : names)
    put(name, UserText);
  ASSERT_TRUE(run("--epochs 1").is(0, ""));
  const std::string edited = get("run/data.json") + "\n";
  put("run/data.json", edited);
  ASSERT_TRUE(run("--epochs 2 --resume").is(0, ""));
  for (const char *name : names)
    EXPECT_EQ(get(name), UserText);
  EXPECT_EQ(get("run/data.json"), edited);

  put("run/report.html", UserText);
  EXPECT_TRUE(run("--epochs 3 --resume").is(1, "report.html', which is not"));
  EXPECT_EQ(get("run/report.html"), UserText);
}

TEST_F(OutputFiles, ASearchReplacesNoFileOfTheUsers) {
  for (const std::string name :
       {"report.html", "search.json", "first_trial.json", "trials.jsonl",
        "best.json", "best/notes", "checkpoints/0-12.safetensors"}) {
    fs::remove_all(root / "run");
    put("run/" + name, UserText);
    EXPECT_TRUE(runSearch("--resume").is(1, "which is not from this run"))
        << name;
    EXPECT_EQ(get("run/" + name), UserText);
  }
  put("seeds/seed-1/notes", UserText);
  EXPECT_TRUE(run("--seeds 2", "seeds").is(1, "seed-1', which is not"));

  put("beside/model.mlir", UserText);
  ASSERT_TRUE(runSearch("", "beside").is(0, ""));
  EXPECT_FALSE(fs::exists(root / "beside/checkpoints"));
  put("beside/checkpoints/mine.pt", UserText);
  ASSERT_TRUE(runSearch("--resume", "beside").is(0, ""));
  EXPECT_EQ(get("beside/model.mlir"), UserText);
  EXPECT_EQ(get("beside/checkpoints/mine.pt"), UserText);
}

TEST_F(OutputFiles, OnlyAResultThatCannotBeWrittenFails) {
  std::ofstream full("/dev/full");
  EXPECT_TRUE(runCommand("--data @/data --out @/run --epochs 2", &full)
                  .is(0, "warning: cannot write to the standard output"));
  EXPECT_EQ(metric("epoch").size(), 2U);
  for (const char *flags :
       {"--predict @/run --input @/data/val_x.npy", "--help"}) {
    std::ofstream alsoFull("/dev/full");
    EXPECT_TRUE(runCommand(flags, &alsoFull).is(1, "No space left on device"));
  }
}

TEST_F(OutputFiles, ARunOutlivesItsPipeAndAClosedStandardError) {
  const pid_t child = fork();
  if (child == 0) {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0)
      _exit(3);
    dup2(ends[1], STDOUT_FILENO);
    close(ends[0]);
    close(STDERR_FILENO);
    guardStandardStreams();
    // A file that took the closed descriptor would get the notes.
    if (dup(STDOUT_FILENO) == STDERR_FILENO)
      _exit(4);
    _exit(
        runCommand("--data @/data --out @/run --epochs 2", &std::cout).status);
  }
  int status = -1;
  waitpid(child, &status, 0);
  ASSERT_EQ(status, 0);
  EXPECT_EQ(metric("epoch").size(), 2U);
}

//===- Relay.cpp - A search over several ranks ----------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/search/Relay.h"
#include "runtime/Text.h"

#include <fcntl.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <cstdlib>
#include <cstring>

using namespace stan;
using namespace stan::search;
using nlohmann::json;

/// How often a follower reports its progress, and hears of new results.
static constexpr std::chrono::milliseconds ReportInterval(20);

//===----------------------------------------------------------------------===//
// Messages
//===----------------------------------------------------------------------===//

static void sendMessage(Ranks &ranks, int peer, const json &message) {
  ranks.send(peer, bytesOf(json::to_cbor(message)));
}

static json receiveMessage(Ranks &ranks, int peer) {
  const std::vector<std::byte> bytes = ranks.collect(peer);
  const auto *first = reinterpret_cast<const uint8_t *>(bytes.data());
  return json::from_cbor(first, first + bytes.size());
}

template <class Number>
static json packOptional(std::optional<Number> number) {
  return number ? json(*number) : json();
}

template <class Number>
static std::optional<Number> unpackOptional(const json &number) {
  return number.is_null() ? std::nullopt : std::optional(number.get<Number>());
}

static json packHeat(const Heat &heat) {
  return {heat.trial, heat.bracket, heat.rung};
}

static Heat unpackHeat(const json &heat) {
  return {heat.at(0), heat.at(1), heat.at(2)};
}

static json packResult(const Result &result) {
  return {packHeat(result.heat),        result.step,
          packOptional(result.valLoss), packOptional(result.valAccuracy),
          result.trainSeconds,          result.curve};
}

static Result unpackResult(const json &result) {
  return {unpackHeat(result.at(0)),
          result.at(1),
          unpackOptional<double>(result.at(2)),
          unpackOptional<double>(result.at(3)),
          result.at(4),
          result.at(5)};
}

static json packFile(const Path &path) {
  const File file(path, O_RDONLY);
  std::vector<uint8_t> bytes(file.size());
  file.read(0, writableBytesOf(bytes));
  return json::binary(std::move(bytes));
}

static void unpackFile(const json &contents, const Path &path) {
  const AtomicFile file(path);
  file.append(bytesOf(contents.get_binary()));
  file.commitWithoutWaiting();
}

//===----------------------------------------------------------------------===//
// The leader's side
//===----------------------------------------------------------------------===//

static json answerRequest(const json &request, size_t rank, Search &search) {
  const std::string &kind = request.at("kind");
  if (kind == "report") {
    search.countSteps(request.at("steps"));
    if (request.at("stopping"))
      search.stop();
    return {{"results", search.countResults()},
            {"stopping", search.isStopping() || search.isOver()}};
  }
  if (kind == "assign") {
    const std::optional<Assignment> task =
        search.assignTo(rank, unpackOptional<size_t>(request.at("post")));
    if (!task)
      return nullptr;
    return {packHeat(task->heat), task->start, task->end,
            task->checkpoint ? packFile(*task->checkpoint) : json()};
  }
  if (kind == "wants")
    return search.wantsCheckpoint(unpackResult(request.at("result")));
  if (kind == "keep")
    search.keep(request.at("trial"), request.at("step"), [&](const Path &path) {
      unpackFile(request.at("checkpoint"), path);
    });
  else
    search.record(unpackResult(request.at("result")));
  return nullptr;
}

void search::serveRank(Ranks &ranks, size_t rank, Search &search) {
  const auto peer = static_cast<int>(rank);
  // The follower waits for each answer, so a failure cannot end this loop.
  std::exception_ptr failure;
  json request;
  while ((request = receiveMessage(ranks, peer)).at("kind") != "leave") {
    json answer;
    try {
      answer = answerRequest(request, rank, search);
    } catch (const std::exception &) {
      search.stop();
      failure = failure ? failure : std::current_exception();
    }
    sendMessage(ranks, peer, answer);
  }
  if (failure)
    std::rethrow_exception(failure);
  if (const std::string error = request.at("error"); !error.empty()) {
    search.stop();
    fail("on rank {}, {}", rank, error);
  }
}

//===----------------------------------------------------------------------===//
// A follower's side
//===----------------------------------------------------------------------===//

namespace {
class RemoteUmpire final : public Umpire {
public:
  explicit RemoteUmpire(Ranks &ranks) : ranks(ranks) {
    std::string pattern =
        std::filesystem::temp_directory_path() / "stan-trials-XXXXXX";
    if (!mkdtemp(pattern.data()))
      fail("cannot make '{}': {}", pattern, std::strerror(errno));
    scratch = pattern;
  }
  RemoteUmpire(const RemoteUmpire &) = delete;
  RemoteUmpire &operator=(const RemoteUmpire &) = delete;
  ~RemoteUmpire() override {
    std::error_code ignored;
    std::filesystem::remove_all(scratch, ignored);
  }

  std::optional<Assignment> assign(std::optional<size_t> post,
                                   bool waits) override {
    for (;;) {
      const size_t known = results;
      const json task = ask({{"kind", "assign"}, {"post", packOptional(post)}});
      if (!task.is_null())
        return accept(task);
      if (!waits || isStopped)
        return std::nullopt;
      std::unique_lock lock(newsMutex);
      news.wait(lock, [&] { return results != known || isStopped; });
    }
  }

  bool wantsCheckpoint(const Result &result) override {
    return ask({{"kind", "wants"}, {"result", packResult(result)}}) == true;
  }

  void keep(size_t trial, uint64_t step,
            const std::function<void(const Path &)> &save) override {
    save(pathOf(trial));
    ask({{"kind", "keep"},
         {"trial", trial},
         {"step", step},
         {"checkpoint", packFile(pathOf(trial))}});
  }

  void record(const Result &result) override {
    ask({{"kind", "record"}, {"result", packResult(result)}});
    std::filesystem::remove(pathOf(result.heat.trial));
  }

  void countSteps(uint64_t steps) override { unreported += steps; }
  void stop() override { isStopped = true; }
  bool isStopping() const override { return isStopped; }

  /// Must be called now and then, until the team has ended.
  void report() {
    const json answer = ask({{"kind", "report"},
                             {"steps", unreported.exchange(0)},
                             {"stopping", isStopping()}});
    const std::scoped_lock lock(newsMutex);
    results = answer.at("results").get<size_t>();
    if (answer.at("stopping"))
      stop();
    news.notify_all();
  }

private:
  json ask(const json &request) {
    const std::scoped_lock lock(lineMutex);
    sendMessage(ranks, 0, request);
    return receiveMessage(ranks, 0);
  }

  Path pathOf(size_t trial) const { return scratch / std::to_string(trial); }

  Assignment accept(const json &given) const {
    Assignment task{unpackHeat(given.at(0)), given.at(1), given.at(2)};
    if (!given.at(3).is_null())
      unpackFile(given.at(3), task.checkpoint.emplace(pathOf(task.heat.trial)));
    return task;
  }

  Ranks &ranks;
  /// Holds the checkpoints of the heats under way.
  Path scratch;
  std::mutex lineMutex, newsMutex;
  std::condition_variable news;
  std::atomic<uint64_t> unreported = 0;
  std::atomic<size_t> results = 0;
  std::atomic<bool> isStopped = false;
};
} // namespace

void search::followSearch(Ranks &ranks, const Roster &roster,
                          const Venue &venue) {
  // The leader says when to stop, and is then sent the last checkpoints.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  std::string failure;
  try {
    RemoteUmpire umpire(ranks);
    std::vector<std::future<void>> threads = startTeam(roster, venue, umpire);
    for (std::future<void> &thread : threads)
      while (thread.wait_for(ReportInterval) != std::future_status::ready)
        umpire.report();
    umpire.report();
    for (std::future<void> &thread : threads)
      thread.get();
  } catch (const std::exception &error) {
    failure = error.what();
  }
  sendMessage(ranks, 0, {{"kind", "leave"}, {"error", failure}});
}

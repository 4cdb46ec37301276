//===- Mpi.cpp - A job's ranks, over MPI ----------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/parallel/Mpi.h"

#include "runtime/parallel/Watchdog.h"

#include <algorithm>
#include <chrono>
#include <climits>
#include <deque>
#include <map>
#include <numeric>

using namespace stan;
using namespace std::chrono_literals;

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows no MPI_Test.

/// MPI's own wait spins, on a core that a rank with work to do may need.
static void await(MPI_Request &request) {
  const auto start = std::chrono::steady_clock::now();
  int isDone = 0;
  for (;;) {
    MPI_Test(&request, &isDone, MPI_STATUS_IGNORE);
    if (isDone != 0)
      return;
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > 50ms)
      std::this_thread::sleep_for(100us);
    else if (waited > 50us)
      std::this_thread::yield();
  }
}

static int toCount(size_t count) {
  if (count > INT_MAX)
    abortJob("a message between ranks has over 2^31 elements");
  return static_cast<int>(count);
}

namespace {

class MpiRanks final : public Ranks {
public:
  MpiRanks() {
    int threading = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &threading);
    if (threading < MPI_THREAD_MULTIPLE)
      abortJob("this MPI was built without MPI_THREAD_MULTIPLE");
    MPI_Comm_rank(world, &ownRank);
    MPI_Comm_size(world, &count);
    watchdog = std::make_unique<Watchdog>();
  }

  ~MpiRanks() override {
    watchdog.reset();
    MPI_Finalize();
  }

  int rank() const override { return ownRank; }
  int size() const override { return count; }

  void barrier() override { complete(MPI_Ibarrier); }

  void broadcast(std::span<std::byte> bytes) override {
    for (size_t at = 0; at < bytes.size(); at += INT_MAX)
      complete(MPI_Ibcast, &bytes[at],
               toCount(std::min<size_t>(bytes.size() - at, INT_MAX)), MPI_BYTE,
               0);
  }

  std::vector<std::vector<std::byte>>
  allGather(std::span<const std::byte> own) override {
    const int ownSize = toCount(own.size());
    std::vector<int> sizes(count);
    complete(MPI_Iallgather, &ownSize, 1, MPI_INT, sizes.data(), 1, MPI_INT);
    std::vector<std::byte> all(
        toCount(std::accumulate(sizes.begin(), sizes.end(), size_t{0})));
    std::vector<int> starts(count);
    std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), 0);
    complete(MPI_Iallgatherv, own.data(), ownSize, MPI_BYTE, all.data(),
             sizes.data(), starts.data(), MPI_BYTE);
    std::vector<std::vector<std::byte>> parts(count);
    for (int peer = 0; peer < count; ++peer)
      parts[peer].assign(all.begin() + starts[peer],
                         all.begin() + starts[peer] + sizes[peer]);
    return parts;
  }

  std::vector<size_t> allGatherCount(size_t own) override {
    std::vector<size_t> all(count);
    complete(MPI_Iallgather, &own, sizeof(own), MPI_BYTE, all.data(),
             sizeof(own), MPI_BYTE);
    return all;
  }

  void send(int peer, std::span<const std::byte> from) override {
    complete(MPI_Isend, from.data(), toCount(from.size()), MPI_BYTE, peer, 0);
  }

  void receive(int peer, std::span<std::byte> to) override {
    complete(MPI_Irecv, to.data(), toCount(to.size()), MPI_BYTE, peer, 0);
  }

  std::vector<std::byte> collect(int peer) override {
    MPI_Status status;
    int hasCome = 0;
    while (MPI_Iprobe(peer, 0, world, &hasCome, &status) == MPI_SUCCESS &&
           hasCome == 0)
      std::this_thread::sleep_for(250us);
    int bytes = 0;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    std::vector<std::byte> message(bytes);
    receive(peer, message);
    return message;
  }

  void start(size_t tag, Collective kind,
             std::span<const Move> moves) override {
    Underway &collective = underway.emplace_back(Underway{tag});
    if (moves.size() == 1)
      return begin(kind, moves.front(), collective.request);
    collective.packed.assign(moves.begin(), moves.end());
    std::vector<std::byte> &bucket = buckets[tag];
    bucket.clear();
    for (const Move &move : moves)
      bucket.insert(bucket.end(), move.from.begin(), move.from.end());
    MPI_Iallreduce(MPI_IN_PLACE, bucket.data(),
                   toCount(bucket.size() / sizeof(float)), MPI_FLOAT, MPI_SUM,
                   world, &collective.request);
  }

  void advance() override {
    int isDone = 0;
    for (Underway &collective : underway)
      MPI_Test(&collective.request, &isDone, MPI_STATUS_IGNORE);
  }

  void finish(size_t tag) override {
    if (std::ranges::count(underway, tag, &Underway::tag) == 0)
      return;
    for (; !underway.empty() && underway.front().tag <= tag;
         underway.pop_front()) {
      Underway &oldest = underway.front();
      await(oldest.request);
      const std::byte *next = buckets[oldest.tag].data();
      for (const Move &move : oldest.packed) {
        std::copy_n(next, move.to.size(), move.to.begin());
        next += move.to.size();
      }
    }
  }

  void setTimeout(double seconds) override { watchdog->setTimeout(seconds); }
  void setBusy(bool isBusy) override { watchdog->setBusy(isBusy); }
  [[noreturn]] void abort(std::string_view message) override {
    abortJob(message);
  }

private:
  struct Underway {
    size_t tag;
    MPI_Request request = MPI_REQUEST_NULL;
    /// Empty unless they travel in the tag's bucket.
    std::vector<Move> packed = {};
  };

  /// Calls one of MPI's nonblocking functions, and waits for it.
  template <class Function, class... Arguments>
  void complete(Function function, Arguments... arguments) {
    MPI_Request request = MPI_REQUEST_NULL;
    function(arguments..., world, &request);
    await(request);
  }

  void begin(Collective kind, Move move, MPI_Request &request) const {
    const void *from = move.from.data();
    void *to = move.to.data();
    const int floats = toCount(move.from.size() / sizeof(float));
    const int share = floats / count;
    switch (kind) {
    case Collective::AllReduce:
      MPI_Iallreduce(from, to, floats, MPI_FLOAT, MPI_SUM, world, &request);
      return;
    case Collective::AllGather:
      MPI_Iallgather(from, floats, MPI_FLOAT, to, floats, MPI_FLOAT, world,
                     &request);
      return;
    case Collective::ReduceScatter:
      MPI_Ireduce_scatter_block(from, to, share, MPI_FLOAT, MPI_SUM, world,
                                &request);
      return;
    case Collective::AllToAll:
      MPI_Ialltoall(from, share, MPI_FLOAT, to, share, MPI_FLOAT, world,
                    &request);
      return;
    }
  }

  MPI_Comm world = MPI_COMM_WORLD;
  int ownRank = 0;
  int count = 1;
  std::deque<Underway> underway;
  /// By tag, so that only a first step allocates.
  std::map<size_t, std::vector<std::byte>> buckets;
  std::unique_ptr<Watchdog> watchdog;
};

} // namespace

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

std::unique_ptr<Ranks> stan::joinRanks() {
  return std::make_unique<MpiRanks>();
}

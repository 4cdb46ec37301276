//===- Nccl.h - Exchanges between GPUs --------------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// They go through NCCL. That refuses ranks which share a GPU, and those go
// through pinned memory and the host's ranks instead. Both can be captured.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_NCCL_H
#define STAN_RUNTIME_CUDA_NCCL_H

#include "runtime/cuda/Launch.h"
#include "runtime/cuda/Libraries.h"
#include "runtime/kernel/Exchange.h"

#include <nccl.h>

#include <algorithm>
#include <cstring>
#include <vector>

namespace stan {

inline void checkNccl(ncclResult_t status, const char *action) {
  if (status != ncclSuccess)
    throw Error(std::string("NCCL failed to ") + action + ": " +
                ncclGetErrorString(status) + "; NCCL_DEBUG=WARN shows why");
}

/// Every rank constructs it at once.
class GpuLink {
public:
  explicit GpuLink(const Gpu &gpu) : job(gpu.ranks()) {
    const cudaUUID_t &own = gpu.uuid();
    auto gpus = job.allGather(std::as_bytes(std::span(&own, 1)));
    std::ranges::sort(gpus);
    if (std::ranges::adjacent_find(gpus) != gpus.end())
      return;
    ncclUniqueId id = {};
    if (job.isLeader())
      checkNccl(ncclGetUniqueId(&id), "start");
    job.broadcast(std::as_writable_bytes(std::span(&id, 1)));
    ncclComm_t joined = nullptr;
    checkNccl(ncclCommInitRank(&joined, job.size(), id, job.rank()),
              "connect the GPUs");
    communicator.reset(joined);
  }

  Ranks &ranks() const { return job; }
  /// Null if some ranks share a GPU.
  ncclComm_t nccl() const { return communicator.get(); }

private:
  Ranks &job;
  Owned<ncclComm_t, ncclCommDestroy> communicator;
};

class ExchangeLaunch : public Launch {
public:
  using Describer = std::vector<Ranks::Move> (*)(std::byte *arena);

  ExchangeLaunch(const Gpu &gpu, const GpuLink &link, std::string name,
                 Collective kind, Describer describe)
      : Launch(std::move(name)), gpu(gpu), link(link), kind(kind),
        describe(describe) {}

  bool allowsOverlap() const override { return false; }
  void enqueue(const Memory & /*memory*/, const std::byte * /*feeds*/,
               bool /*mayOverlap*/) const override {}

protected:
  const Gpu &gpu;
  const GpuLink &link;
  Collective kind;
  Describer describe;
};

class NcclExchange final : public ExchangeLaunch {
public:
  using ExchangeLaunch::ExchangeLaunch;

  /// A group is one kernel, however many buffers it has.
  void exchange(const Memory &memory) const override {
    checkNccl(ncclGroupStart(), "begin an exchange");
    for (const Ranks::Move &move : describe(memory.arena))
      checkNccl(add(move), "exchange");
    checkNccl(ncclGroupEnd(), "exchange");
  }

private:
  ncclResult_t add(Ranks::Move move) const {
    const std::byte *from = move.from.data();
    std::byte *to = move.to.data();
    const size_t floats = move.from.size() / sizeof(float);
    const size_t share = floats / link.ranks().size();
    ncclComm_t nccl = link.nccl();
    cudaStream_t stream = gpu.stream();
    if (kind == Collective::AllReduce)
      return ncclAllReduce(from, to, floats, ncclFloat, ncclSum, nccl, stream);
    if (kind == Collective::AllGather)
      return ncclAllGather(from, to, floats, ncclFloat, nccl, stream);
    if (kind == Collective::ReduceScatter)
      return ncclReduceScatter(from, to, share, ncclFloat, ncclSum, nccl,
                               stream);
    for (int peer = 0; peer < link.ranks().size(); ++peer) {
      const size_t at = peer * share * sizeof(float);
      checkNccl(ncclSend(from + at, share, ncclFloat, peer, nccl, stream),
                "send");
      checkNccl(ncclRecv(to + at, share, ncclFloat, peer, nccl, stream),
                "receive");
    }
    return ncclSuccess;
  }
};

class HostExchange final : public ExchangeLaunch {
public:
  using ExchangeLaunch::ExchangeLaunch;

  void rehearse(const Memory &memory) const override {
    if (pinned)
      return;
    size_t fromBytes = 0;
    size_t toBytes = 0;
    for (const Ranks::Move &move : describe(memory.arena)) {
      fromBytes += move.from.size();
      toBytes += move.to.size();
    }
    pinned = Gpu::allocatePinned(fromBytes + toBytes);
    sent = {pinned.get(), fromBytes};
    received = {pinned.get() + fromBytes, toBytes};
  }

  void exchange(const Memory &memory) const override {
    const std::vector<Ranks::Move> moves = describe(memory.arena);
    std::byte *next = sent.data();
    for (const Ranks::Move &move : moves) {
      gpu.copy(next, move.from.data(), move.from.size(),
               cudaMemcpyDeviceToHost);
      next += move.from.size();
    }
    checkCuda(cudaLaunchHostFunc(gpu.stream(), exchangeOnHost,
                                 const_cast<HostExchange *>(this)),
              "exchange through the host");
    for (const Ranks::Move &move : moves) {
      gpu.copy(move.to.data(), next, move.to.size(), cudaMemcpyHostToDevice);
      next += move.to.size();
    }
  }

private:
  /// On a thread of CUDA's. The rank's own waits for the step, and so makes no
  /// other use of the ranks.
  static void exchangeOnHost(void *context) {
    const auto &self = *static_cast<const HostExchange *>(context);
    const Ranks::Move whole = {self.sent, self.received};
    self.link.ranks().start(0, self.kind, {&whole, 1});
    self.link.ranks().finish(0);
  }

  mutable PinnedBytes pinned;
  mutable std::span<std::byte> sent, received;
};

/// `Stream::exchange` finds it by the stage.
template <Collective Kind, class... Transfers>
std::unique_ptr<Launch> planExchange(Exchange<Kind, Transfers...> /*stage*/,
                                     Libraries &libraries,
                                     const std::string &name) {
  const ExchangeLaunch::Describer describe = [](std::byte *arena) {
    return std::vector<Ranks::Move>{Transfers::within(arena)...};
  };
  const auto &link = libraries.get<GpuLink>();
  if (link.nccl())
    return std::make_unique<NcclExchange>(libraries.gpu(), link, name, Kind,
                                          describe);
  return std::make_unique<HostExchange>(libraries.gpu(), link, name, Kind,
                                        describe);
}

} // namespace stan

#endif // STAN_RUNTIME_CUDA_NCCL_H

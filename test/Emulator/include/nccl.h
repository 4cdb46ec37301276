//===- nccl.h - NCCL, for emulated GPUs -------------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The calls that runtime/cuda/Nccl.h makes, over MPI. Each checks that its
// buffers lie in device memory, and a group runs as one kernel would.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_EMULATOR_INCLUDE_NCCL_H
#define STAN_TEST_EMULATOR_INCLUDE_NCCL_H

#include "test/Emulator/lib/Machine.h"
#include "test/Emulator/lib/Queue.h"

#include <mpi.h>

#include <cstdio>
#include <utility>
#include <vector>

// NOLINTBEGIN: these names and types are NVIDIA's.

enum ncclResult_t { ncclSuccess, ncclInvalidArgument };
enum ncclDataType_t { ncclFloat };
enum ncclRedOp_t { ncclSum };

struct ncclUniqueId {
  int secret;
};

struct ncclComm {
  MPI_Comm mpi;
  int size;
};
using ncclComm_t = ncclComm *;

namespace stan::emulator {

inline constexpr int NcclSecret = 1234;

/// The group that is open.
inline std::vector<std::function<void(MPI_Request *)>> ncclCalls;
inline cudaStream_t ncclStream;

inline ncclResult_t addNcclCall(const void *from, size_t fromCount, void *to,
                                size_t toCount, cudaStream_t stream,
                                std::function<void(MPI_Request *)> call) {
  if ((from && !isDeviceMemory(from, fromCount * sizeof(float))) ||
      (to && !isDeviceMemory(to, toCount * sizeof(float))))
    return ncclInvalidArgument;
  ncclStream = stream;
  ncclCalls.push_back(std::move(call));
  return ncclSuccess;
}

} // namespace stan::emulator

inline const char *ncclGetErrorString(ncclResult_t) {
  return "invalid argument";
}

inline ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
  std::puts("emulating NCCL");
  id->secret = stan::emulator::NcclSecret;
  return ncclSuccess;
}

inline ncclResult_t ncclCommInitRank(ncclComm_t *comm, int ranks,
                                     ncclUniqueId id, int rank) {
  if (id.secret != stan::emulator::NcclSecret)
    return ncclInvalidArgument;
  *comm = new ncclComm{MPI_COMM_NULL, ranks};
  MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &(*comm)->mpi);
  return ncclSuccess;
}

inline ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  MPI_Comm_free(&comm->mpi);
  delete comm;
  return ncclSuccess;
}

inline ncclResult_t ncclGroupStart() { return ncclSuccess; }

inline ncclResult_t ncclGroupEnd() {
  using namespace stan::emulator;
  submit(
      ncclStream,
      [calls = std::exchange(ncclCalls, {})] {
        std::vector<MPI_Request> requests(calls.size());
        for (size_t i = 0; i < calls.size(); ++i)
          calls[i](&requests[i]);
        MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
      },
      /*isKernel=*/true);
  return ncclSuccess;
}

inline ncclResult_t ncclAllReduce(const void *from, void *to, size_t count,
                                  ncclDataType_t, ncclRedOp_t, ncclComm_t comm,
                                  cudaStream_t stream) {
  return stan::emulator::addNcclCall(
      from, count, to, count, stream, [=](MPI_Request *request) {
        MPI_Iallreduce(from, to, count, MPI_FLOAT, MPI_SUM, comm->mpi, request);
      });
}

inline ncclResult_t ncclAllGather(const void *from, void *to, size_t sendcount,
                                  ncclDataType_t, ncclComm_t comm,
                                  cudaStream_t stream) {
  return stan::emulator::addNcclCall(
      from, sendcount, to, sendcount * comm->size, stream,
      [=](MPI_Request *request) {
        MPI_Iallgather(from, sendcount, MPI_FLOAT, to, sendcount, MPI_FLOAT,
                       comm->mpi, request);
      });
}

inline ncclResult_t ncclReduceScatter(const void *from, void *to,
                                      size_t recvcount, ncclDataType_t,
                                      ncclRedOp_t, ncclComm_t comm,
                                      cudaStream_t stream) {
  return stan::emulator::addNcclCall(
      from, recvcount * comm->size, to, recvcount, stream,
      [=](MPI_Request *request) {
        MPI_Ireduce_scatter_block(from, to, recvcount, MPI_FLOAT, MPI_SUM,
                                  comm->mpi, request);
      });
}

inline ncclResult_t ncclSend(const void *from, size_t count, ncclDataType_t,
                             int peer, ncclComm_t comm, cudaStream_t stream) {
  return stan::emulator::addNcclCall(
      from, count, nullptr, 0, stream, [=](MPI_Request *request) {
        MPI_Isend(from, count, MPI_FLOAT, peer, 0, comm->mpi, request);
      });
}

inline ncclResult_t ncclRecv(void *to, size_t count, ncclDataType_t, int peer,
                             ncclComm_t comm, cudaStream_t stream) {
  return stan::emulator::addNcclCall(
      nullptr, 0, to, count, stream, [=](MPI_Request *request) {
        MPI_Irecv(to, count, MPI_FLOAT, peer, 0, comm->mpi, request);
      });
}

// NOLINTEND

#endif // STAN_TEST_EMULATOR_INCLUDE_NCCL_H

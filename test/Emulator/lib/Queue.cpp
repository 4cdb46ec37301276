//===- Queue.cpp - Streams, graphs and events -----------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Emulator/lib/Queue.h"

#include "test/Emulator/lib/Machine.h"

#include <chrono>
#include <deque>
#include <memory>
#include <optional>
#include <queue>
#include <set>
#include <utility>
#include <vector>

using namespace stan::emulator;

struct CUgraph_st {
  struct Node {
    Work work;
    bool isKernel;
    std::set<size_t> after;
  };

  std::vector<Node> nodes;
  bool isInvalid = false;
};

struct CUgraphExec_st {
  std::shared_ptr<const std::vector<Work>> nodes;
};

struct CUevent_st {
  std::optional<std::chrono::steady_clock::time_point> time;
  /// If it was recorded in a capture: that, and the nodes that it follows.
  std::weak_ptr<CUgraph_st> capture;
  std::set<size_t> after;
};

struct CUstream_st {
  std::deque<Work> queue;
  std::shared_ptr<CUgraph_st> capture;
  /// The nodes that the next one to be captured follows.
  std::set<size_t> after;
  /// Once a kernel has faulted, nothing more runs.
  std::optional<std::string> fault;
};

static std::set<cudaStream_t> streams;
static std::string lastReason;

static cudaError_t statusOf(cudaStream_t stream) {
  return stream->fault ? refuse(cudaErrorLaunchFailure, *stream->fault)
                       : cudaSuccess;
}

static void runNext(cudaStream_t stream) {
  try {
    stream->queue.front()();
    stream->queue.pop_front();
  } catch (const Fault &fault) {
    stream->fault = fault.what();
    stream->queue.clear();
  }
}

static void drain(cudaStream_t stream) {
  while (!stream->queue.empty())
    runNext(stream);
}

namespace stan::emulator {

cudaError_t refuse(cudaError_t error, std::string reason) {
  lastReason = std::move(reason);
  return error;
}

cudaError_t submit(cudaStream_t stream, Work work, bool isKernel) {
  if (stream->capture) {
    auto &nodes = stream->capture->nodes;
    nodes.push_back({std::move(work), isKernel, stream->after});
    stream->after = {nodes.size() - 1};
  } else if (!stream->fault) {
    stream->queue.push_back(std::move(work));
  }
  return statusOf(stream);
}

bool wouldOverlapOtherWork(cudaStream_t stream) {
  return stream->capture && !stream->after.empty() &&
         (stream->after.size() > 1 ||
          !stream->capture->nodes[*stream->after.begin()].isKernel);
}

cudaError_t requireNoCapture(const char *call) {
  for (CUstream_st *stream : streams) {
    if (stream->capture) {
      stream->capture->isInvalid = true;
      return refuse(cudaErrorStreamCaptureUnsupported,
                    std::string(call) + " is not allowed during a capture");
    }
  }
  return cudaSuccess;
}

void drainStreams() {
  for (CUstream_st *stream : streams)
    drain(stream);
}

} // namespace stan::emulator

const char *cudaGetErrorString(cudaError_t /*error*/) {
  return lastReason.c_str();
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream,
                                      unsigned /*flags*/) {
  *stream = new CUstream_st;
  streams.insert(*stream);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  drain(stream);
  streams.erase(stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  if (const cudaError_t error = requireNoCapture("cudaStreamSynchronize"))
    return error;
  ++machine().synchronizations;
  drain(stream);
  return statusOf(stream);
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  if (const cudaError_t error = requireNoCapture("cudaStreamQuery"))
    return error;
  if (!stream->queue.empty())
    runNext(stream);
  return stream->queue.empty() ? statusOf(stream) : cudaErrorNotReady;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream,
                                   cudaStreamCaptureMode /*mode*/) {
  if (const cudaError_t error = requireNoCapture("cudaStreamBeginCapture"))
    return error;
  stream->capture = std::make_shared<CUgraph_st>();
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
  const std::shared_ptr<CUgraph_st> captured = stream->capture;
  const std::set<size_t> ends = stream->after;
  for (CUstream_st *each : streams) {
    each->capture.reset();
    each->after.clear();
  }
  if (!captured || captured->isInvalid)
    return refuse(cudaErrorInvalidValue, "there is no valid capture to end");
  std::set<size_t> followed = ends;
  for (const CUgraph_st::Node &node : captured->nodes)
    followed.insert(node.after.begin(), node.after.end());
  if (followed.size() < captured->nodes.size())
    return refuse(cudaErrorInvalidValue, "a stream has not been joined");
  *graph = new CUgraph_st(std::move(*captured));
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

/// As unlike the order of capture as the edges allow, so that a missing edge
/// shows.
static std::vector<Work> orderPerversely(const CUgraph_st &graph) {
  std::vector<std::vector<size_t>> followers(graph.nodes.size());
  std::vector<size_t> awaited;
  std::priority_queue<size_t> ready;
  for (const CUgraph_st::Node &node : graph.nodes) {
    for (const size_t earlier : node.after)
      followers[earlier].push_back(awaited.size());
    if (node.after.empty())
      ready.push(awaited.size());
    awaited.push_back(node.after.size());
  }
  std::vector<Work> order;
  while (!ready.empty()) {
    const size_t latest = ready.top();
    ready.pop();
    order.push_back(graph.nodes[latest].work);
    for (const size_t follower : followers[latest])
      if (--awaited[follower] == 0)
        ready.push(follower);
  }
  return order;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  ++machine().allocations;
  *executable = new CUgraphExec_st{
      std::make_shared<std::vector<Work>>(orderPerversely(*graph))};
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}

cudaError_t cudaGraphUpload(cudaGraphExec_t /*executable*/,
                            cudaStream_t stream) {
  return statusOf(stream);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  if (const cudaError_t error = requireNoCapture("cudaGraphLaunch"))
    return error;
  return submit(stream, [nodes = executable->nodes] {
    for (const Work &node : *nodes)
      node();
  });
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  drainStreams();
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned /*flags*/) {
  return cudaEventCreate(event);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event,
                                unsigned /*flags*/) {
  const std::shared_ptr<CUgraph_st> capture = event->capture.lock();
  if (!capture)
    return refuse(cudaErrorInvalidValue, "the event is not of this capture");
  stream->capture = capture;
  stream->after.insert(event->after.begin(), event->after.end());
  return cudaSuccess;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, void (*function)(void *),
                               void *context) {
  return submit(stream, [=] { function(context); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  event->capture = stream->capture;
  event->after = stream->after;
  if (stream->capture)
    return cudaSuccess;
  return submit(stream,
                [event] { event->time = std::chrono::steady_clock::now(); });
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start,
                                 cudaEvent_t end) {
  if (!start->time || !end->time)
    return refuse(cudaErrorNotReady, "an event has not happened yet");
  *milliseconds =
      std::chrono::duration<float, std::milli>(*end->time - *start->time)
          .count();
  return cudaSuccess;
}

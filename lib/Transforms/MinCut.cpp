//===- MinCut.cpp - The cheapest way to part a graph ----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "MinCut.h"

#include <cmath>

using namespace mlir::stan;

void FlowGraph::addEdge(size_t from, size_t to, double capacity) {
  edgesFrom[from].push_back(edges.size());
  edges.push_back({to, capacity});
  edgesFrom[to].push_back(edges.size());
  edges.push_back({from, 0});
}

llvm::BitVector FlowGraph::findWaysTo(size_t sink,
                                      std::vector<size_t> &firstEdges) const {
  llvm::BitVector reaches(edgesFrom.size());
  reaches.set(sink);
  std::vector<size_t> queue = {sink};
  for (size_t next = 0; next < queue.size(); ++next) {
    for (const size_t edge : edgesFrom[queue[next]]) {
      const size_t neighbour = edges[edge].to;
      if (reaches[neighbour] || edges[edge ^ 1].room <= 0)
        continue;
      reaches.set(neighbour);
      firstEdges[neighbour] = edge ^ 1;
      queue.push_back(neighbour);
    }
  }
  return reaches;
}

/// Edmonds and Karp's method.
llvm::BitVector FlowGraph::cutNearSink(size_t source, size_t sink) {
  std::vector<size_t> firstEdges(edgesFrom.size());
  while (true) {
    llvm::BitVector reaches = findWaysTo(sink, firstEdges);
    if (!reaches[source])
      return reaches;
    double flow = HUGE_VAL;
    for (size_t at = source; at != sink; at = edges[firstEdges[at]].to)
      flow = std::min(flow, edges[firstEdges[at]].room);
    for (size_t at = source; at != sink; at = edges[firstEdges[at]].to) {
      edges[firstEdges[at]].room -= flow;
      edges[firstEdges[at] ^ 1].room += flow;
    }
  }
}

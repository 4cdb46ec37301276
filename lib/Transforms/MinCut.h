//===- MinCut.h - The cheapest way to part a graph --------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_MINCUT_H
#define STAN_LIB_TRANSFORMS_MINCUT_H

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/SmallVector.h"

#include <vector>

namespace mlir::stan {

/// A directed graph, whose nodes are numbered from 0.
class FlowGraph {
public:
  explicit FlowGraph(size_t nodes) : edgesFrom(nodes) {}

  /// The capacity may be infinite.
  void addEdge(size_t from, size_t to, double capacity);

  /// The nodes on the sink's side of a minimum cut: of all such cuts, the one
  /// nearest to the sink. Some cut must be finite. It uses up the capacities.
  llvm::BitVector cutNearSink(size_t source, size_t sink);

private:
  /// Edge `i ^ 1` is the reverse of edge `i`.
  struct Edge {
    size_t to;
    double room;
  };

  /// The nodes from which more can flow to `sink`, and for each the first edge
  /// of a shortest way there.
  llvm::BitVector findWaysTo(size_t sink,
                             std::vector<size_t> &firstEdges) const;

  std::vector<Edge> edges;
  std::vector<llvm::SmallVector<size_t, 4>> edgesFrom;
};

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_MINCUT_H

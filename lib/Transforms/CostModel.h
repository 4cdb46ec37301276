//===- CostModel.h - What a product costs on a GPU --------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Costs are in cycles of one multiprocessor. They need only rank the choices,
// so each is the slowest of a few rates plus the latencies that nothing hides.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_COSTMODEL_H
#define STAN_LIB_TRANSFORMS_COSTMODEL_H

#include "stan/Dialect/Stan/Ops.h"

namespace mlir::stan {

/// Starting a dependent kernel, with its first trip to memory.
inline constexpr double LaunchCycles = 3500;
inline constexpr double CyclesPerMicrosecond = 1750;

/// One way to compute a product.
struct Plan {
  Method method = Method::Direct;
  llvm::SmallVector<int64_t> tiles = {};
  /// Partial sums of a weight gradient; 1 if it is computed whole.
  int64_t parts = 1;
  double cycles = 0;

  bool isLibrary() const { return stan::isLibrary(method); }
  /// Such as "wgmma 128x64x4 in 12 parts".
  std::string describe() const;
};

using Plans = llvm::SmallVector<Plan, 0>;

/// The plans that apply to one product.
class ProductCosts {
public:
  ProductCosts(TargetAttr target, ProductRole role, ProductShapes shapes,
               WindowAttr window);
  /// `batchSize` is the model's.
  ProductCosts(TargetAttr target, ProductOp product, int64_t batchSize);

  Plan direct() const;
  /// As a phase of a loop.
  std::optional<Plan> sliced() const;
  /// A weight gradient may have only a `share` of the device.
  std::optional<Plan> resident(double share) const;
  /// All but the direct and the sliced one, from the cheapest on. No two have
  /// the same method and tiles.
  Plans rank(double share) const;

  /// Multiply-adds, padding included.
  double countTerms() const;

  /// Whether each group starts on a whole vector, as all but `direct` need.
  bool areGroupsAligned() const;

private:
  void addTiled(Plans &plans) const;
  void addWgmma(Plans &plans) const;
  void addLibrary(Plans &plans) const;
  bool suitsTensorMaps() const;
  int64_t countPatchPanels() const;
  Plan wgmma(Pair tile, int64_t depth, int64_t atOnce) const;
  std::optional<Plan> residentImage() const;
  std::optional<Plan> residentWeightGrad(double share) const;
  llvm::SmallVector<int64_t> partChoices() const;
  double partsCycles(int64_t parts) const;
  double warpCycles(int64_t warpM, int64_t warpN, int64_t tiles) const;
  int64_t sampleBytes(llvm::ArrayRef<int64_t> image) const;
  int64_t waves(int64_t blocks) const;

  TargetAttr target;
  ProductRole role;
  ProductShapes shapes;
  WindowAttr window;
  int64_t batch, groups;
  /// Whether `batch` counts the samples that a stack's blocks carry, and not
  /// a table's rows or the samples of all ranks.
  bool hasOwnSamples = true;
  /// The matrix multiplication of one group, padding included.
  int64_t m, n, k;
};

/// About `wanted` parts of a batch, none of them empty.
int64_t evenParts(int64_t batch, int64_t wanted);

/// How many rows of tiles cover the images that a convolution computes; none
/// unless its algorithm can tally.
std::optional<int64_t> countRowTiles(ProductOp product);

/// The name of the trial that times a plan for all products of these shapes.
std::string nameTrial(ProductOp product, const Plan &plan);

/// A stack's own use of shared memory: a barrier for each fetch.
inline constexpr int64_t StackReservedBytes = 512;

/// The rows of a resident product's weights in shared memory: one a filter, and
/// then zeros enough to stand for a pixel of either image.
int64_t countFetchedRows(int64_t filters, int64_t terms);

/// As the runtime's function of the same name: the pitch, in elements, at which
/// rows start in different banks of shared memory.
int64_t conflictFreePitch(int64_t columns, int64_t elementBytes);

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_COSTMODEL_H

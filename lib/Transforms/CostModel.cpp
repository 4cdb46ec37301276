//===- CostModel.cpp - What a product costs on a GPU ----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CostModel.h"

#include "PassDetail.h"
#include "stan/Dialect/Stank/Ops.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>

using namespace mlir;
using namespace mlir::stan;

// Rates are those of one multiprocessor while all are busy.
static constexpr double L2BytesPerCycle = 32;
/// When all read the same lines at once.
static constexpr double CommonBytesPerCycle = 24;
static constexpr double SharedBytesPerCycle = 128;
static constexpr double SpilledBytesPerCycle = 6;
static constexpr double MmaTermsPerCycle = 1300;
static constexpr double WgmmaTermsPerCycle = 1900;
static constexpr double TensorCopyBytesPerCycle = 48;
static constexpr double ExactTermsPerCycle = 64;
static constexpr double DirectTermsPerCycle = 32;
static constexpr double LibraryTermsPerCycle = 1400;
static constexpr double L2LatencyCycles = 600;
static constexpr double BarrierCycles = 60;
/// A barrier across the grid, and the trip to memory that follows it.
static constexpr double GridBarrierCycles = 3000;

static constexpr int64_t MmaDepth = 16;
static constexpr int64_t PanelSide = 64;
static constexpr int64_t Schedulers = 4;
static constexpr int64_t GridWarps = 8;
static constexpr int64_t StackWarps = 16;
/// Two blocks of a launch must fit on one multiprocessor.
static constexpr int64_t MostGridBytes = 113 * int64_t{1024};
/// The sums that a warp can hold, and still have registers for its operands.
static constexpr int64_t MostWarpSums = 2048;

static int64_t ceilDiv(int64_t a, int64_t b) {
  return llvm::divideCeilSigned(a, b);
}

static double real(int64_t value) { return static_cast<double>(value); }

static void keepCheaper(std::optional<Plan> &best, Plan plan) {
  if (!best || plan.cycles < best->cycles)
    best = std::move(plan);
}

int64_t stan::conflictFreePitch(int64_t columns, int64_t elementBytes) {
  const int64_t unit = 16 / elementBytes;
  return (ceilDiv(columns, unit) | 1) * unit;
}

int64_t stan::countFetchedRows(int64_t filters, int64_t terms) {
  return filters + ceilDiv(filters, terms);
}

int64_t stan::evenParts(int64_t batch, int64_t wanted) {
  return ceilDiv(batch, ceilDiv(batch, std::max<int64_t>(wanted, 1)));
}

std::string Plan::describe() const {
  std::string text = stringifyMethod(method).str();
  for (auto [index, size] : llvm::enumerate(tiles))
    text += (index == 0 ? " " : "x") + std::to_string(size);
  return parts == 1 ? text : text + " in " + std::to_string(parts) + " parts";
}

std::string stan::nameTrial(ProductOp product, const Plan &plan) {
  const ProductShapes shapes = product.getShapes();
  std::string name = llvm::formatv(
      "{0} {1} * {2} = {3}", stringifyProductRole(product.getRole()),
      formatShape(shapes.x), formatShape(shapes.w), formatShape(shapes.y));
  if (const WindowAttr window = product.getWindowAttr())
    name += llvm::formatv(", stride {0}, dilation {1}, padding {2}",
                          formatShape(window.getStride()),
                          formatShape(window.getDilation()),
                          formatShape(window.getBefore()));
  return name + ": " + plan.describe();
}

/// The pixels of one phase of the images' gradient: see
/// runtime/cuda/PanelGemm.h.
static int64_t countPhasePixels(ProductShapes shapes, WindowAttr window) {
  return shapes.x[0] * ceilDiv(shapes.x[2], window.getStride()[0]) *
         ceilDiv(shapes.x[3], window.getStride()[1]);
}

std::optional<int64_t> stan::countRowTiles(ProductOp product) {
  const AlgorithmAttr algorithm = product.getAlgorithmAttr();
  const WindowAttr window = product.getWindowAttr();
  const Method method = algorithm.getMethod();
  if (!window || product.getRole() == ProductRole::WeightGrad ||
      (method != Method::Tiled && method != Method::Wgmma))
    return std::nullopt;
  const int64_t rows = algorithm.getTiles().front();
  if (method == Method::Wgmma && product.getRole() == ProductRole::InputGrad)
    return ceilDiv(countPhasePixels(product.getShapes(), window), rows) *
           countElements(window.getStride());
  const ArrayRef<int64_t> result = getShape(product.getResult());
  return ceilDiv(countElements(result) / result[1], rows);
}

ProductCosts::ProductCosts(TargetAttr target, ProductOp product,
                           int64_t batchSize)
    : ProductCosts(target, product.getRole(), product.getShapes(),
                   product.getWindowAttr()) {
  if (window && target.isCuda())
    hasOwnSamples = batch == batchSize;
}

ProductCosts::ProductCosts(TargetAttr target, ProductRole role,
                           ProductShapes shapes, WindowAttr window)
    : target(target), role(role), shapes(shapes), window(window),
      batch(shapes.x[0]), groups(window ? window.getGroups() : 1) {
  auto padded = [&](int64_t size) {
    return ceilDiv(size, target.getLanePadding()) * target.getLanePadding();
  };
  const int64_t taps = countElements(shapes.w.drop_front(2));
  const int64_t channels = padded(shapes.w[1]);
  const int64_t filters = padded(shapes.w[0] / groups);
  const int64_t outputs = batch * countElements(shapes.y.drop_front(2));
  const int64_t inputs = batch * countElements(shapes.x.drop_front(2));
  if (role == ProductRole::Forward)
    std::tie(m, n, k) = std::tuple(outputs, filters, taps * channels);
  else if (role == ProductRole::WeightGrad)
    std::tie(m, n, k) = std::tuple(filters, taps * channels, outputs);
  else if (window)
    std::tie(m, n, k) = std::tuple(inputs, channels, taps * filters);
  else
    std::tie(m, n, k) = std::tuple(batch, taps * channels, filters);
}

double ProductCosts::countTerms() const {
  return real(groups * m) * real(n) * real(k);
}

bool ProductCosts::areGroupsAligned() const {
  const int64_t padding = target.getLanePadding();
  return groups == 1 ||
         (shapes.w[1] % padding == 0 && shapes.w[0] / groups % padding == 0);
}

int64_t ProductCosts::waves(int64_t blocks) const {
  return ceilDiv(blocks, target.getUnits());
}

int64_t ProductCosts::sampleBytes(ArrayRef<int64_t> image) const {
  const int64_t bytes = target.getOperandBytes();
  const int64_t channels = ceilDiv(image[1], target.getLanePadding());
  return image[2] * image[3] * bytes *
         conflictFreePitch(channels * target.getLanePadding(), bytes);
}

/// Numbers of parts that leave none of them empty.
SmallVector<int64_t> ProductCosts::partChoices() const {
  if (role != ProductRole::WeightGrad)
    return {1};
  SmallVector<int64_t> choices;
  for (int64_t samples = 1; choices.empty() || choices.back() > 1;
       samples += 1 + samples / 8)
    choices.push_back(ceilDiv(batch, samples));
  return choices;
}

/// Partial sums are written, and then read by a later launch, which several
/// layers are likely to share.
double ProductCosts::partsCycles(int64_t parts) const {
  if (parts == 1)
    return 0;
  const double bytes = real(parts * groups * m) * real(n) * 2 * sizeof(float);
  return bytes / (L2BytesPerCycle * real(target.getUnits())) + LaunchCycles / 2;
}

/// For `tiles` warp tiles of one block to advance by one `mma`.
double ProductCosts::warpCycles(int64_t warpM, int64_t warpN,
                                int64_t tiles) const {
  const bool isExact = target.getPrecision() == Precision::FP32;
  const double loads = real((warpM + warpN) * MmaDepth * tiles) *
                       (isExact ? 16 : 2) / SharedBytesPerCycle;
  const double terms = real(warpM * warpN * MmaDepth * Schedulers) *
                       real(ceilDiv(tiles, Schedulers)) /
                       (isExact ? ExactTermsPerCycle : MmaTermsPerCycle);
  // A warp that is alone on its scheduler overlaps neither with the other.
  return tiles <= Schedulers ? loads + terms + 30 : std::max(loads, terms) + 10;
}

Plan ProductCosts::direct() const {
  const double terms = real(countElements(shapes.y)) *
                       real(countElements(shapes.w.drop_front()));
  const double cyclesPerTerm =
      std::max(1 / DirectTermsPerCycle,
               real(target.getOperandBytes()) / L2BytesPerCycle);
  if (role != ProductRole::WeightGrad)
    return {.cycles = real(waves(batch)) *
                      (terms / real(batch) * cyclesPerTerm + L2LatencyCycles)};
  // Parts give a small weight enough sums to fill the device.
  constexpr int64_t MostPartialSums = int64_t{1} << 23;
  const int64_t parts = MostPartialSums / countElements(shapes.w);
  return {.parts = window ? evenParts(batch, parts) : 1,
          .cycles = terms * cyclesPerTerm + LaunchCycles};
}

void ProductCosts::addTiled(Plans &plans) const {
  struct Tiling {
    int64_t m, n, k, warpM, warpN, depth;
  };
  static constexpr Tiling Tilings[] = {
      {128, 128, 32, 64, 32, 4}, {128, 64, 32, 32, 32, 4},
      {64, 128, 32, 32, 32, 4},  {128, 32, 64, 32, 32, 4},
      {32, 128, 64, 32, 32, 4},  {256, 16, 32, 32, 16, 4},
      {64, 64, 64, 32, 32, 4},   {64, 64, 32, 32, 16, 5},
      {64, 32, 64, 32, 16, 6},   {32, 64, 32, 16, 16, 6},
      {32, 32, 128, 32, 32, 5},  {32, 16, 128, 32, 16, 7},
      {16, 32, 128, 16, 32, 7},  {16, 16, 128, 16, 16, 8},
      {16, 16, 256, 16, 16, 5}};

  const int64_t bytes = target.getOperandBytes();
  const int64_t room = std::min(target.getSharedBytes(), MostGridBytes);
  // An update reads and writes a weight and its state, and writes a copy.
  const int64_t resultBytes = role == ProductRole::WeightGrad ? 16 : 4;
  for (Tiling t : Tilings) {
    std::optional<Plan> best;
    // Either side of an operand's tile may be the padded one.
    const int64_t slotBytes = (t.m + t.n + 16) * (t.k + 8) * bytes;
    const int64_t warpsK = GridWarps / (t.m / t.warpM * (t.n / t.warpN));
    t.depth = std::min(t.depth, room / slotBytes);
    if (t.depth < 2 || warpsK * t.m * (t.n + 8) * 4 > room)
      continue;
    for (const int64_t parts : partChoices()) {
      const int64_t steps =
          ceilDiv(parts == 1 ? k : k / batch * ceilDiv(batch, parts), t.k);
      const int64_t rounds =
          waves(ceilDiv(m, t.m) * ceilDiv(n, t.n) * groups * parts);
      const double load = real((t.m + t.n) * t.k * bytes) / L2BytesPerCycle;
      const double multiply = warpCycles(t.warpM, t.warpN, GridWarps) *
                              real(t.k / MmaDepth / warpsK);
      // Finding a patch's addresses keeps the warps from multiplying meanwhile.
      const double step = BarrierCycles + (window ? 1.5 * load + multiply
                                                  : std::max(load, multiply));
      const double work =
          real(steps) * step + real(t.m * t.n * resultBytes) / L2BytesPerCycle;
      const double stalls = real(ceilDiv(steps, t.depth - 1)) * L2LatencyCycles;
      keepCheaper(best,
                  {Method::Tiled,
                   {t.m, t.n, t.k, t.warpM, t.warpN, t.depth},
                   parts,
                   real(rounds) * work + real(ceilDiv(rounds, 2)) * stalls / 2 +
                       partsCycles(parts) + LaunchCycles});
    }
    if (best)
      plans.push_back(*best);
  }
}

static void forEachWarpTile(function_ref<void(int64_t, int64_t)> visit) {
  for (int64_t warpM = 16; warpM <= 64; warpM += 16)
    for (int64_t warpN = 8; warpN <= 64 && warpM * warpN <= MostWarpSums;
         warpN += 8)
      visit(warpM, warpN);
}

std::optional<Plan> ProductCosts::resident(double share) const {
  if (!window || groups > 1)
    return std::nullopt;
  if (role == ProductRole::WeightGrad)
    return residentWeightGrad(share);
  return hasOwnSamples ? residentImage() : std::nullopt;
}

std::optional<Plan> ProductCosts::residentImage() const {
  const int64_t bytes = target.getOperandBytes();
  const int64_t terms = window.getNumTaps() * target.getLanePadding() *
                        ceilDiv(shapes.w[1], target.getLanePadding());
  const int64_t weightBytes = countFetchedRows(shapes.w[0], terms) *
                              conflictFreePitch(terms, bytes) * bytes;
  const int64_t imageBytes =
      sampleBytes(role == ProductRole::Forward ? shapes.x : shapes.y);
  constexpr int64_t AlignmentBytes = 256;
  if (weightBytes + imageBytes + AlignmentBytes + StackReservedBytes >
      target.getSharedBytes())
    return std::nullopt;

  // A result that the stack cannot keep leaves through one block's narrow
  // stores, and comes back through its loads.
  const int64_t bothBytes = sampleBytes(shapes.x) + sampleBytes(shapes.y);
  const double passing =
      real(bothBytes) / (weightBytes + bothBytes > target.getSharedBytes()
                             ? SpilledBytesPerCycle
                             : SharedBytesPerCycle);

  std::optional<Plan> best;
  forEachWarpTile([&](int64_t warpM, int64_t warpN) {
    const int64_t tiles = ceilDiv(m / batch, warpM) * ceilDiv(n, warpN);
    const int64_t rest = tiles % StackWarps;
    const double step =
        real(tiles / StackWarps) * warpCycles(warpM, warpN, StackWarps) +
        (rest > 0 ? warpCycles(warpM, warpN, rest) : 0);
    const double sample = real(ceilDiv(k, MmaDepth)) * step +
                          real(weightBytes) / L2BytesPerCycle / 2 + passing +
                          L2LatencyCycles;
    keepCheaper(
        best,
        {Method::Resident, {warpM, warpN}, 1, real(waves(batch)) * sample});
  });
  return best;
}

std::optional<Plan> ProductCosts::residentWeightGrad(double share) const {
  // Two blocks that share a multiprocessor each run at about half speed.
  const int64_t slots =
      std::max<int64_t>(1, std::llround(2 * share * real(target.getUnits())));
  // x is stored as far as any tap reaches, and dy up to a whole `mma`.
  SmallVector<int64_t> reached(shapes.x);
  for (const size_t i : {0, 1})
    reached[2 + i] = (shapes.y[2 + i] - 1) * window.getStride()[i] +
                     (window.getKernel()[i] - 1) * window.getDilation()[i] + 1;
  const int64_t slotBytes =
      sampleBytes(reached) +
      sampleBytes({1, shapes.y[1], ceilDiv(k / batch, MmaDepth), MmaDepth});
  const int64_t room = std::min(target.getSharedBytes(), MostGridBytes);

  std::optional<Plan> best;
  for (const int64_t parts : partChoices()) {
    const int64_t samples = ceilDiv(batch, parts);
    if (std::min<int64_t>(samples, 2) * slotBytes > room)
      continue;
    forEachWarpTile([&](int64_t warpM, int64_t warpN) {
      const int64_t tiles = ceilDiv(m, warpM) * ceilDiv(n, warpN);
      const int64_t blocks = ceilDiv(tiles, GridWarps);
      const double load = real(slotBytes) / L2BytesPerCycle + L2LatencyCycles;
      const double multiply = real(ceilDiv(k / batch, MmaDepth)) *
                              warpCycles(warpM, warpN, ceilDiv(tiles, blocks));
      const double block =
          load + multiply + real(samples - 1) * std::max(load, multiply);
      keepCheaper(best,
                  {Method::Resident,
                   {warpM, warpN},
                   parts,
                   (share < 1 ? real(ceilDiv(blocks * parts, slots)) * 2 * share
                              : real(waves(blocks * parts))) *
                           block +
                       partsCycles(parts) + LaunchCycles});
    });
  }
  return best;
}

/// The limits of `cuTensorMapEncodeIm2col` for images.
bool ProductCosts::suitsTensorMaps() const {
  constexpr int64_t MostStride = 8;
  constexpr int64_t MostReach = 127;
  if (!window)
    return true;
  return groups == 1 && llvm::all_of(llvm::seq(2), [&](int dim) {
           const int64_t stride = window.getStride()[dim];
           const int64_t dilation = window.getDilation()[dim];
           const int64_t reach = window.getKernel()[dim] * dilation + stride +
                                 window.getBefore()[dim] +
                                 window.getAfter()[dim];
           return stride <= MostStride && reach <= MostReach &&
                  (role != ProductRole::InputGrad || stride == 1 ||
                   dilation == 1);
         });
}

/// Each tap's channels fill whole panels, unless a row of taps is read as one.
int64_t ProductCosts::countPatchPanels() const {
  int64_t taps = window ? window.getNumTaps() : 1;
  const int64_t patch = role == ProductRole::WeightGrad ? n : k;
  if (window && role != ProductRole::InputGrad &&
      patch / taps % PanelSide != 0 && window.getBefore()[1] == 0 &&
      window.getAfter()[1] == 0 && window.getDilation()[1] == 1)
    taps = window.getKernel()[0];
  return taps * ceilDiv(patch / taps, PanelSide);
}

/// `atOnce` blocks share a multiprocessor.
Plan ProductCosts::wgmma(Pair tile, int64_t depth, int64_t atOnce) const {
  const bool hasPhases = window && role == ProductRole::InputGrad;
  const int64_t phases = hasPhases ? countElements(window.getStride()) : 1;
  const int64_t rows = hasPhases ? countPhasePixels(shapes, window) : m;
  const bool isUpdate = role == ProductRole::WeightGrad;
  const int64_t columns = isUpdate ? countPatchPanels() * PanelSide : n;
  const int64_t steps = isUpdate ? ceilDiv(k, PanelSide) : countPatchPanels();
  const int64_t tiles =
      ceilDiv(rows, tile[0]) * ceilDiv(columns, tile[1]) * phases;
  const double step =
      std::max(real(tile[0] * tile[1] * PanelSide) / WgmmaTermsPerCycle,
               real((tile[0] + tile[1]) * PanelSide * 2) /
                   TensorCopyBytesPerCycle) +
      (depth == 2 || atOnce == 1 ? BarrierCycles * 3 : 0);

  std::optional<Plan> best;
  const int64_t mostParts =
      isUpdate ? std::min(steps, 2 * target.getUnits()) : 1;
  for (int64_t parts = 1; parts <= mostParts; ++parts) {
    const int64_t rounds = waves(tiles * parts);
    const double main = real(ceilDiv(steps, parts)) / real(phases) * step;
    // Before and after its steps a block only waits for memory, which another
    // block beside it hides.
    const double ends =
        real(tile[0] * tile[1] * (isUpdate && parts == 1 ? 16 : 4)) /
            L2BytesPerCycle +
        2 * L2LatencyCycles;
    keepCheaper(best,
                {Method::Wgmma,
                 {tile[0], tile[1], depth},
                 parts,
                 real(rounds) * main + real(ceilDiv(rounds, atOnce)) * ends +
                     partsCycles(parts) + LaunchCycles});
  }
  return *best;
}

void ProductCosts::addWgmma(Plans &plans) const {
  if (target.getArchitecture() != 90 ||
      target.getPrecision() != Precision::BF16 || !suitsTensorMaps())
    return;
  for (const Pair tile : {Pair{128, 128},
                          {128, 64},
                          {64, 128},
                          {256, 64},
                          {256, 128},
                          {128, 256}}) {
    const int64_t slotBytes = (tile[0] + tile[1]) * PanelSide * 2;
    const int64_t atOnce = tile[0] * tile[1] <= 128 * int64_t{128} ? 2 : 1;
    const int64_t room =
        std::min(target.getSharedBytes(), MostGridBytes * 2 / atOnce);
    const int64_t depth = std::min<int64_t>((room - PanelSide) / slotBytes, 4);
    if (depth >= 4 / atOnce)
      plans.push_back(wgmma(tile, depth, atOnce));
  }
}

void ProductCosts::addLibrary(Plans &plans) const {
  constexpr int64_t Choices = 3;
  if (!target.getLibraries() ||
      (window && window.getBefore() != window.getAfter()))
    return;
  const bool isExact = target.getPrecision() == Precision::FP32;
  auto padded = [](int64_t size) {
    return real(ceilDiv(size, PanelSide) * PanelSide);
  };
  const double terms = real(groups) * padded(m) * padded(n) * real(k);
  const double elements =
      real(countElements(shapes.x) + countElements(shapes.w) +
           countElements(shapes.y));
  // The epilogue becomes a launch, and a pass over memory, of its own.
  const double cycles =
      std::max(terms /
                   (isExact ? 1.5 * ExactTermsPerCycle : LibraryTermsPerCycle),
               elements * real(target.getOperandBytes()) / L2BytesPerCycle) +
      real(groups * m) * real(n) * 8 / L2BytesPerCycle;
  Plan plan{.method = window ? Method::Cudnn : Method::Cublas,
            .cycles = cycles / real(target.getUnits()) +
                      (window ? 7 : 3) * LaunchCycles};
  plans.push_back(plan);
  for (const int64_t choice : llvm::seq_inclusive<int64_t>(2, Choices)) {
    plan.tiles = {choice};
    plans.push_back(plan);
  }
}

std::optional<Plan> ProductCosts::sliced() const {
  constexpr int64_t SliceRows = stank::BufferType::SliceRows;
  constexpr int64_t MostSamples = StackWarps * 32;
  if (window || target.getPrecision() != Precision::BF16 || batch > MostSamples)
    return std::nullopt;
  // Every slice reads the whole batch. Weights that are more than a slice for
  // each block pass through the cache, as do those that are read by columns.
  const bool isUpdate = role == ProductRole::WeightGrad;
  const int64_t rounds = waves(ceilDiv(isUpdate ? m : n, SliceRows));
  const int64_t terms = isUpdate ? n : k;
  const double weightBytes = real(SliceRows * terms * (isUpdate ? 18 : 2));
  const bool isHeld = rounds == 1 && role != ProductRole::InputGrad &&
                      SliceRows * terms * 12 <= target.getSharedBytes();
  const double slice =
      real(batch * terms * 2) / CommonBytesPerCycle + L2LatencyCycles +
      weightBytes / (isHeld ? SharedBytesPerCycle : L2BytesPerCycle);
  // A column of weights is read an element at a time.
  constexpr double CyclesPerGatheredRow = 10;
  const double gathering =
      role == ProductRole::InputGrad ? real(terms) * CyclesPerGatheredRow : 0;
  // Updates share their phase with one another.
  return Plan{.method = Method::Sliced,
              .cycles = real(rounds) * (slice + gathering) +
                        (isUpdate ? 0 : GridBarrierCycles)};
}

Plans ProductCosts::rank(double share) const {
  Plans plans;
  if (areGroupsAligned()) {
    addTiled(plans);
    addWgmma(plans);
    addLibrary(plans);
  }
  // They also end the stack before them, so the stages after them need a
  // launch.
  for (Plan &plan : plans)
    plan.cycles += role == ProductRole::WeightGrad ? 0 : LaunchCycles;
  if (const std::optional<Plan> plan = resident(share))
    plans.push_back(*plan);
  llvm::sort(plans, [](const Plan &a, const Plan &b) {
    return std::tie(a.cycles, a.method, a.tiles) <
           std::tie(b.cycles, b.method, b.tiles);
  });
  return plans;
}

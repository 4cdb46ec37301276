//===- Units.cpp - Splits generated code among compilers ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/CodeGen/Units.h"

#include "stan/Dialect/Stank/Ops.h"
#include "llvm/ADT/DenseMap.h"

#include <fmt/format.h>

#include <map>

using namespace mlir;
using namespace mlir::stan;

Outline::Launch::Launch(Operation *op, Span stages, std::string call)
    : stages(stages), call(std::move(call)) {
  constexpr double ProductSeconds = 0.5, StageSeconds = 0.1, OpSeconds = 0.004;
  op->walk([&](Operation *inner) {
    auto algorithm = inner->getAttrOfType<AlgorithmAttr>("algorithm");
    callsLibrary |=
        (algorithm && algorithm.isLibrary()) || isa<stank::ExchangeOp>(inner);
    if (isa<stank::ProductOp, stank::RecurrenceOp>(inner))
      seconds += ProductSeconds;
    seconds += stank::isStage(inner) ? StageSeconds : OpSeconds;
  });
}

namespace {
/// Which unit has each launch.
struct Deal {
  DenseMap<const Outline::Launch *, size_t> owners;
  SmallVector<double> seconds;

  double longest() const { return *llvm::max_element(seconds); }
};
} // namespace

/// The slowest launch that is left goes to the unit with the least to do.
static Deal dealLaunches(const Outline &outline, size_t units) {
  std::multimap<double, const Outline::Launch *, std::greater<>> launches;
  for (const Outline::Step &step : outline.steps)
    for (const Outline::Launch &launch : step.launches)
      launches.emplace(launch.seconds, &launch);

  Deal deal;
  deal.seconds.resize(units);
  // The first unit also has the device, which is about half as much again.
  deal.seconds.front() = outline.headerSeconds / 2;
  for (const auto &[seconds, launch] : launches) {
    double *least = llvm::min_element(deal.seconds);
    *least += seconds;
    deal.owners[launch] = least - deal.seconds.begin();
  }
  return deal;
}

static Deal chooseDeal(const Outline &outline, size_t limit) {
  // Cores may have other work, so a unit must save a share of what it costs.
  const double price = outline.headerSeconds / 16;
  auto cost = [&](const Deal &deal) {
    return deal.longest() + price * static_cast<double>(deal.seconds.size());
  };
  Deal best = dealLaunches(outline, 1);
  for (size_t units = 2; units <= limit; ++units)
    if (Deal deal = dealLaunches(outline, units); cost(deal) < cost(best))
      best = std::move(deal);
  return best;
}

/// What takes the place of a step's function in `unit`.
static std::string printStepIn(size_t unit, const Outline::Step &step,
                               const Deal &deal) {
  std::string functions;
  std::string calls;
  for (const auto [index, launch] : llvm::enumerate(step.launches)) {
    if (deal.owners.at(&launch) == unit)
      functions += fmt::format("void launch{}(Stream &stream) {{\n  {}\n}}\n",
                               index, launch.call);
    else if (unit == 0)
      functions += fmt::format("void launch{}(Stream &stream);\n", index);
    calls += fmt::format("  launch{}(stream);\n", index);
  }
  if (unit > 0)
    return functions;
  return fmt::format(
      "{}\nvoid step([[maybe_unused]] Stream &stream) {{\n{}}}\n", functions,
      calls);
}

static std::string printUnit(size_t unit, std::string_view source,
                             const Outline &outline, const Deal &deal) {
  std::string text = unit == 0 ? "" : "#define STAN_LAUNCHES_ONLY\n";
  size_t copied = 0;
  auto leaveOut = [&](Outline::Span span) {
    text += source.substr(copied, span.begin - copied);
    copied = span.end;
  };
  if (llvm::none_of(deal.owners, [&](const auto &entry) {
        return entry.second == unit && entry.first->callsLibrary;
      }))
    leaveOut(outline.libraryHeaders);
  for (const Outline::Step &step : outline.steps) {
    for (const Outline::Launch &launch : step.launches)
      if (deal.owners.at(&launch) != unit)
        leaveOut(launch.stages);
    leaveOut(step.function);
    text += printStepIn(unit, step, deal);
  }
  return text.append(source.substr(copied));
}

std::vector<std::string> stan::splitIntoUnits(std::string_view source,
                                              const Outline &outline,
                                              size_t limit) {
  const Deal deal = chooseDeal(outline, limit);
  if (deal.seconds.size() == 1)
    return {std::string(source)};
  std::vector<std::string> units(deal.seconds.size());
  for (auto [index, unit] : llvm::enumerate(units))
    unit = printUnit(index, source, outline, deal);
  return units;
}

//===- ElementSums.h - Running sums over samples ----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_ELEMENTSUMS_H
#define STAN_RUNTIME_DATA_ELEMENTSUMS_H

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace stan {

/// Element `index` of samples that are stored as `uint8_t` or as `float`.
inline double getStoredValue(std::span<const std::byte> samples, size_t index,
                             bool areBytes) {
  if (areBytes)
    return std::to_integer<uint8_t>(samples[index]);
  float value = 0;
  std::memcpy(&value, &samples[index * sizeof(float)], sizeof(float));
  return value;
}

/// For each element of a sample, the sums of x - origin and of its square. The
/// origin is the first sample, so a large mean does not cancel the variance.
struct ElementSums {
  ElementSums(size_t elements, bool areBytes)
      : origins(elements), values(elements), squares(elements),
        areBytes(areBytes) {}

  void add(std::span<const std::byte> sample) {
    if (sampleCount++ == 0)
      for (size_t i = 0; i < origins.size(); ++i)
        origins[i] = getStoredValue(sample, i, areBytes);
    for (size_t i = 0; i < values.size(); ++i) {
      double value = getStoredValue(sample, i, areBytes) - origins[i];
      values[i] += value;
      squares[i] += value * value;
    }
  }

  double getMean(size_t index) const {
    return origins[index] + values[index] / static_cast<double>(sampleCount);
  }
  double getVariance(size_t index) const {
    auto count = static_cast<double>(sampleCount);
    return (squares[index] - values[index] * values[index] / count) / count;
  }

private:
  size_t sampleCount = 0;
  std::vector<double> origins;
  std::vector<double> values;
  std::vector<double> squares;
  bool areBytes;
};

} // namespace stan

#endif // STAN_RUNTIME_DATA_ELEMENTSUMS_H

//===- Random.h - Random numbers that are the same anywhere -----*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_RANDOM_H
#define STAN_RUNTIME_RANDOM_H

#include <cstdint>
#include <span>
#include <string_view>

#ifdef __CUDACC__
#define STAN_HOST_AND_GPU __host__ __device__
#else
#define STAN_HOST_AND_GPU
#endif

namespace stan {

/// SplitMix64's finaliser.
STAN_HOST_AND_GPU inline uint64_t scramble(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// SplitMix64, with distributions of our own because those of the standard
/// library differ from one implementation to the next.
class RandomStream {
public:
  /// Each purpose and index has a stream to itself, so that no draw depends on
  /// how many were made for something else.
  RandomStream(uint64_t seed, std::string_view purpose, uint64_t index = 0);

  uint64_t next();

  /// Uniform in [-1, 1).
  double uniform();

  /// With mean 0 and variance 1.
  double normal();

  void shuffle(std::span<int32_t> ids);

private:
  /// Uniform in [0, bound).
  uint32_t below(uint32_t bound);

  uint64_t state;
};

} // namespace stan

#endif // STAN_RUNTIME_RANDOM_H

//===- Element.h - Numbers as files store them ------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_ELEMENT_H
#define STAN_RUNTIME_DATA_ELEMENT_H

#include <cfloat>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace stan {

struct ElementType {
  enum class Kind { Unsigned, Signed, Bool, Float, BrainFloat };

  Kind kind = Kind::Unsigned;
  size_t bytes = 1;
  bool isBigEndian = false;

  bool isByte() const { return kind == Kind::Unsigned && bytes == 1; }
  bool isInteger() const {
    return kind != Kind::Float && kind != Kind::BrainFloat;
  }

  /// Whether `decode` knows this kind at this size.
  bool isSupported() const;

  std::vector<double> decode(std::span<const std::byte> stored) const;
};

/// False for NaN too.
inline bool fitsFloat(double value) { return std::abs(value) <= FLT_MAX; }

} // namespace stan

#endif // STAN_RUNTIME_DATA_ELEMENT_H

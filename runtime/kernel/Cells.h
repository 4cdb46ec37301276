//===- Cells.h - One time step of one recurrent unit ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_KERNEL_CELLS_H
#define STAN_RUNTIME_KERNEL_CELLS_H

#include "runtime/kernel/Buffer.h"

namespace stan {

inline constexpr int GateCount = 4;

/// `V` is a vector of units.
template <class V>
struct Gates {
  V of[GateCount];
};

template <class V>
struct CellState {
  V hidden, carry;
};

/// The gradients of a step's sums, and of the carry before it.
template <class V>
struct CellGradient {
  Gates<V> sums;
  V carry;
};

namespace detail {
STAN_FN auto sigmoid(auto x) { return 1.0F / (1.0F + exp(-x)); }
} // namespace detail

/// The sums are those of the input, forget, cell and output gates.
struct Lstm {
  template <class V>
  STAN_FN static CellState<V> advance(const Gates<V> &sums, V carry) {
    const V next = detail::sigmoid(sums.of[1]) * carry +
                   detail::sigmoid(sums.of[0]) * tanh(sums.of[2]);
    return {detail::sigmoid(sums.of[3]) * tanh(next), next};
  }

  template <class V>
  STAN_FN static CellGradient<V> retreat(const Gates<V> &sums, V carry,
                                         CellState<V> after) {
    const V input = detail::sigmoid(sums.of[0]);
    const V forget = detail::sigmoid(sums.of[1]);
    const V fresh = tanh(sums.of[2]);
    const V output = detail::sigmoid(sums.of[3]);
    const V shown = tanh(forget * carry + input * fresh);
    const V next =
        after.carry + after.hidden * (output * (1.0F - shown * shown));
    return {{{next * (fresh * input * (1.0F - input)),
              next * (carry * forget * (1.0F - forget)),
              next * (input * (1.0F - fresh * fresh)),
              after.hidden * (shown * output * (1.0F - output))}},
            next * forget};
  }
};

/// The sums are those of the reset and update gates, and then the input's and
/// the state's shares of the new gate. The carry is the unrounded state.
struct Gru {
  template <class V>
  STAN_FN static CellState<V> advance(const Gates<V> &sums, V carry) {
    const V fresh = tanh(sums.of[2] + detail::sigmoid(sums.of[0]) * sums.of[3]);
    const V next = fresh + detail::sigmoid(sums.of[1]) * (carry - fresh);
    return {next, next};
  }

  template <class V>
  STAN_FN static CellGradient<V> retreat(const Gates<V> &sums, V carry,
                                         CellState<V> after) {
    const V reset = detail::sigmoid(sums.of[0]);
    const V update = detail::sigmoid(sums.of[1]);
    const V fresh = tanh(sums.of[2] + reset * sums.of[3]);
    const V next = after.hidden + after.carry;
    const V inner = next * ((1.0F - update) * (1.0F - fresh * fresh));
    return {{{inner * (sums.of[3] * reset * (1.0F - reset)),
              next * ((carry - fresh) * update * (1.0F - update)), inner,
              inner * reset}},
            next * update};
  }
};

} // namespace stan

#endif // STAN_RUNTIME_KERNEL_CELLS_H

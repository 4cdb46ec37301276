//===- Recurrence.h - Recurrent layers, a step at a time --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The generated struct names the buffers, as `stank.recurrence` lists them. The
// units are a whole number of vectors.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_KERNEL_RECURRENCE_H
#define STAN_RUNTIME_KERNEL_RECURRENCE_H

#include "runtime/kernel/Cells.h"
#include "runtime/kernel/Stage.h"

namespace stan {

/// Whether a recurrence is a layer or its gradient.
enum class Flow { Forward, Gradient };
/// The order in which the layer reads time. Its gradient takes the other.
enum class Time { Rising, Falling };

template <class CellType, Flow Kind, Time Order, class AlgorithmType>
struct Recurrence {
  using Cell = CellType;
  using Algorithm = AlgorithmType;
  static constexpr bool IsGradient = Kind == Flow::Gradient;
  static constexpr bool Falls = (Order == Time::Falling) != IsGradient;
};

namespace detail {

/// What a step of `Self` loads and stores for sample `n`, the lanes `unit` and
/// the time `t`. A step that is not active, being past the end of its sample,
/// leaves the state alone and stores zeros.
template <class Self, int Width>
class Steps {
public:
  using V = Vec<float, Width>;
  static constexpr int Units = Self::Hidden::size(1);

  struct Operands {
    /// The projected inputs; for a gradient, the sums.
    Gates<V> gates = {};
    V carry = {}, outputGradient = {};
  };

  struct Results {
    /// The sums, or their gradients.
    Gates<V> gates = {};
    CellState<V> before = {};
    V output = {};
  };

  STAN_FN static Lanes<Width> ofGate(Lanes<Width> unit, int gate) {
    return {unit.first + gate * Units};
  }

  STAN_FN static CellState<V> loadFirst(const Frame &frame, int n,
                                        Lanes<Width> unit) {
    return {load<typename Self::FirstHidden>(frame, n, unit),
            load<typename Self::FirstCarry>(frame, n, unit)};
  }

  STAN_FN static void storeState(const Frame &frame, CellState<V> state, int n,
                                 Lanes<Width> unit) {
    store<typename Self::Hidden>(frame, state.hidden, n, unit);
    store<typename Self::Carry>(frame, state.carry, n, unit);
  }

  STAN_FN static Operands fetch(const Frame &frame, int n, Lanes<Width> unit,
                                int t) {
    Operands operands;
    STAN_UNROLL
    for (int gate = 0; gate < GateCount; ++gate)
      operands.gates.of[gate] =
          load<typename Self::Inputs>(frame, n, ofGate(unit, gate), 0, t);
    if constexpr (Self::IsGradient) {
      operands.carry = load<typename Self::Carries>(frame, n, unit, 0, t);
      operands.outputGradient =
          load<typename Self::OutputGradients>(frame, n, unit, 0, t);
    }
    return operands;
  }

  /// `dots` is the weights times the hidden state.
  STAN_FN static Results advance(const Operands &operands, const Gates<V> &dots,
                                 CellState<V> &state, bool isActive) {
    Results results;
    if (!isActive)
      return results;
    STAN_UNROLL
    for (int gate = 0; gate < GateCount; ++gate)
      results.gates.of[gate] = operands.gates.of[gate] + dots.of[gate];
    results.before = state;
    state = Self::Cell::advance(results.gates, state.carry);
    results.output = state.hidden;
    return results;
  }

  /// The caller then adds the weights times the results to `state.hidden`.
  STAN_FN static Results retreat(const Operands &operands, CellState<V> &state,
                                 bool isActive) {
    if (!isActive)
      return {};
    state.hidden = state.hidden + operands.outputGradient;
    const auto gradient =
        Self::Cell::retreat(operands.gates, operands.carry, state);
    state = {V{}, gradient.carry};
    return {gradient.sums};
  }

  STAN_FN static void save(const Frame &frame, const Results &results, int n,
                           Lanes<Width> unit, int t) {
    if constexpr (!Self::IsGradient)
      store<typename Self::Outputs>(frame, results.output, n, unit, 0, t);
    if constexpr (requires { typename Self::Sums; }) {
      STAN_UNROLL
      for (int gate = 0; gate < GateCount; ++gate)
        store<typename Self::Sums>(frame, results.gates.of[gate], n,
                                   ofGate(unit, gate), 0, t);
    }
    if constexpr (requires { typename Self::Previous; }) {
      store<typename Self::Carries>(frame, results.before.carry, n, unit, 0, t);
      store<typename Self::Previous>(frame, results.before.hidden, n, unit, 0,
                                     t);
    }
  }
};

template <class Self>
STAN_FN int lengthOf(const Frame &frame, int n) {
  return static_cast<int>(load<typename Self::Lengths>(frame, n));
}

} // namespace detail
} // namespace stan

#endif // STAN_RUNTIME_KERNEL_RECURRENCE_H

//===- Stepwise.h - A recurrence as products and maps -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// With T times, the stream runs `Pass` T + 1 times, and between them multiplies
// the `Operand` that one pass leaves by the weights, into the next one's
// `Dots`. The product of a step in which no sample is active may be left out.
// It suits every size. A back end's Map and Product come first.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_KERNEL_STEPWISE_H
#define STAN_RUNTIME_KERNEL_STEPWISE_H

#include "runtime/kernel/Recurrence.h"

namespace stan {

template <class Self>
struct Stepwise {
  static constexpr int Length = Self::Inputs::size(3);

  struct Multiply : Product<Role::Forward, typename Self::Operand,
                            typename Self::Weights, typename Self::Dots::Shape,
                            NoWindow, typename Self::Algorithm> {
    STAN_FN static void epilogue(const Frame &frame, auto dot, auto n, auto i) {
      store<typename Self::Dots>(frame, dot, n, i);
    }
  };

  STAN_FN static int timeOf(int step) {
    return Self::Falls ? Length - 1 - step : step;
  }

  struct Pass : Map<typename Self::Hidden::Shape> {
    template <int Width>
    STAN_FN static void body(const Frame &shared, int n, Lanes<Width> unit) {
      // A pass updates the state in place, so it cannot be run twice.
      if (shared.held && (shared.held->isReplay || !shared.held->isLive))
        return;
      Frame frame = shared;
      frame.held = nullptr;

      using Steps = detail::Steps<Self, Width>;
      auto state = Steps::loadFirst(frame, n, unit);
      if (frame.pass > 0)
        state = {load<typename Self::Hidden>(frame, n, unit),
                 load<typename Self::Carry>(frame, n, unit)};
      if constexpr (Self::IsGradient)
        retreat<Steps>(frame, state, n, unit);
      else
        advance<Steps>(frame, state, n, unit);
      Steps::storeState(frame, state, n, unit);
    }
  };

private:
  STAN_FN static bool isActive(const Frame &frame, int n, int step) {
    return timeOf(step) < detail::lengthOf<Self>(frame, n);
  }

  template <class Steps>
  STAN_FN static void advance(const Frame &frame, auto &state, int n,
                              auto unit) {
    if (const int step = frame.pass - 1; step >= 0) {
      Gates<typename Steps::V> dots;
      STAN_UNROLL
      for (int gate = 0; gate < GateCount; ++gate)
        dots.of[gate] =
            load<typename Self::Dots>(frame, n, Steps::ofGate(unit, gate));
      const int t = timeOf(step);
      Steps::save(frame,
                  Steps::advance(Steps::fetch(frame, n, unit, t), dots, state,
                                 isActive(frame, n, step)),
                  n, unit, t);
    }
    store<typename Self::Operand>(frame, state.hidden, n, unit, 0, 0);
  }

  template <class Steps>
  STAN_FN static void retreat(const Frame &frame, auto &state, int n,
                              auto unit) {
    const int step = frame.pass;
    if (step > 0 && isActive(frame, n, step - 1))
      state.hidden = state.hidden + load<typename Self::Dots>(frame, n, unit);
    if (step == Length)
      return;
    const int t = timeOf(step);
    const auto results = Steps::retreat(Steps::fetch(frame, n, unit, t), state,
                                        isActive(frame, n, step));
    Steps::save(frame, results, n, unit, t);
    STAN_UNROLL
    for (int gate = 0; gate < GateCount; ++gate)
      store<typename Self::Operand>(frame, results.gates.of[gate], n,
                                    Steps::ofGate(unit, gate), 0, 0);
  }
};

} // namespace stan

#endif // STAN_RUNTIME_KERNEL_STEPWISE_H

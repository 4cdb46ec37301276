//===- Fiber.h - A stack that can be suspended ------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_EMULATOR_LIB_FIBER_H
#define STAN_TEST_EMULATOR_LIB_FIBER_H

namespace stan::emulator {

class Fiber {
public:
  Fiber();
  Fiber(const Fiber &) = delete;
  Fiber &operator=(const Fiber &) = delete;
  ~Fiber();

  /// Makes the next `resume` call `function`. Whatever was running is dropped
  /// without unwinding.
  void start(void (*function)());

  /// Runs the fiber until it calls `suspend` or its function returns.
  void resume();
  void suspend();

  bool isFinished() const { return entry == nullptr; }

private:
  void *stack;
  void (*entry)() = nullptr;
  void *context = nullptr;
  void *caller = nullptr;
};

} // namespace stan::emulator

#endif // STAN_TEST_EMULATOR_LIB_FIBER_H

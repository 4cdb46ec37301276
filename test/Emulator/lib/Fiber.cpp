//===- Fiber.cpp - A stack that can be suspended --------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// This uses Boost's raw contexts. Its `fiber` class either hides switches from
// AddressSanitizer or makes a system call for each, and unwinds by throwing.
//
//===----------------------------------------------------------------------===//

#include "test/Emulator/lib/Fiber.h"

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>
#include <new>
#include <sys/mman.h>

// Weak, so that one build of the library serves programs with and without ASan.
// NOLINTBEGIN: these names are the sanitizer's.
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void **, const void *,
                                                  size_t);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void *, const void **,
                                                   size_t *);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void *, size_t);

/// Detecting use after return would map a second stack for each thread of each
/// block.
const char *__asan_default_options() {
  return "detect_stack_use_after_return=0";
}
}
// NOLINTEND

namespace stan::emulator {

using boost::context::detail::jump_fcontext;
using boost::context::detail::make_fcontext;
using boost::context::detail::transfer_t;

namespace {
/// The lowest bytes of a stack are a guard against overflow.
constexpr size_t GuardBytes = size_t{64} * 1024;
constexpr size_t StackBytes = size_t{512} * 1024;

struct StackBounds {
  const void *bottom = nullptr;
  size_t bytes = 0;
};
} // namespace

static StackBounds hostStack;

static void beginSwitch(StackBounds to) {
  if (__sanitizer_start_switch_fiber)
    __sanitizer_start_switch_fiber(nullptr, to.bottom, to.bytes);
}

/// Returns the stack that was left.
static StackBounds endSwitch() {
  StackBounds from;
  if (__sanitizer_finish_switch_fiber)
    __sanitizer_finish_switch_fiber(nullptr, &from.bottom, &from.bytes);
  return from;
}

Fiber::Fiber()
    : stack(mmap(nullptr, StackBytes, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
  if (stack == MAP_FAILED || mprotect(stack, GuardBytes, PROT_NONE) != 0)
    throw std::bad_alloc();
}

Fiber::~Fiber() { munmap(stack, StackBytes); }

void Fiber::start(void (*function)()) {
  if (!isFinished() && __asan_unpoison_memory_region)
    __asan_unpoison_memory_region(stack, StackBytes);
  entry = function;
  context = make_fcontext(static_cast<std::byte *>(stack) + StackBytes,
                          StackBytes, [](transfer_t transfer) {
                            hostStack = endSwitch();
                            auto &self = *static_cast<Fiber *>(transfer.data);
                            self.caller = transfer.fctx;
                            self.entry();
                            self.entry = nullptr;
                            self.suspend();
                          });
}

void Fiber::resume() {
  beginSwitch({stack, StackBytes});
  context = jump_fcontext(context, this).fctx;
  endSwitch();
}

void Fiber::suspend() {
  beginSwitch(hostStack);
  caller = jump_fcontext(caller, nullptr).fctx;
  endSwitch();
}

} // namespace stan::emulator

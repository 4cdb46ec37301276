//===- LibraryTest.cpp - Tests of the calls to cuBLAS and cuDNN -----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/cuda/CublasLt.h"
#include "runtime/cuda/Cudnn.h"
#include "runtime/cuda/Map.h"
#include "test/Emulator/Layer.h"

#include <gtest/gtest.h>

namespace stan::test {
namespace {

/// A kernel, which must not be made to overlap the call before it.
struct Idle : Map<Domain<Dims<>>> {
  STAN_FN static void body(const Frame & /*frame*/) {}
};

template <class Library, class T, class L, Role R, int Choice = 1>
void checkCall() {
  using Lhs = typename Operands<T, L, R>::Lhs;
  using Rhs = typename Operands<T, L, R>::Rhs;
  using Result =
      InArena<std::conditional_t<std::is_same_v<Library, CublasLt>, float, T>,
              1, typename Operands<T, L, R>::Result>;
  using Stage =
      LibraryProduct<R, Lhs, Rhs, Result, typename L::Win, Library, Choice>;
  checkProduct({[](Stream &stream) {
                  stream.call<Stage>();
                  stream.launch<Idle>();
                },
                R, Lhs(), Rhs(), Result(), typename L::Win(),
                /*isLibrary=*/true});
}

template <class Library, class T, class L>
void checkAllRoles() {
  checkCall<Library, T, L, Role::Forward>();
  checkCall<Library, T, L, Role::InputGrad>();
  checkCall<Library, T, L, Role::WeightGrad>();
}

TEST(CublasLt, Dense) { checkAllRoles<CublasLt, BF16, Dense>(); }

TEST(CublasLt, DenseOnImages) {
  checkAllRoles<CublasLt, float, DenseOnImages>();
}

using EvenlyPadded =
    Layer<Channels<5, 19, 9, 11>, Channels<21, 19, 2, 3>, Channels<5, 21, 5, 3>,
          Window<Dims<2, 3>, Dims<2, 3>, Dims<3, 2>, Dims<2, 1>>>;

TEST(Cudnn, StrideDilationAndPadding) {
  checkAllRoles<Cudnn, BF16, EvenlyPadded>();
  checkAllRoles<Cudnn, float, EvenlyPadded>();
}

TEST(Libraries, LaterChoices) {
  checkCall<CublasLt, BF16, Dense, Role::Forward, 3>();
  checkCall<Cudnn, BF16, EvenlyPadded, Role::Forward, 3>();
}

TEST(Cudnn, Groups) { checkAllRoles<Cudnn, BF16, GroupedConvolution>(); }

} // namespace
} // namespace stan::test

//===- Padding.h - A narrow model in the memory of a wider one --*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SEARCH_PADDING_H
#define STAN_RUNTIME_SEARCH_PADDING_H

#include "runtime/RunPlan.h"
#include "runtime/Session.h"

namespace stan::search {

/// A program whose layers are wider than the model's, by `--stan-resize`. The
/// units that are left over start at zero, and stay there.
struct PaddedModel {
  /// The model's names, shapes and initialisers, at the program's addresses.
  Manifest manifest;
  /// The parts of the program's masks that must hold ones.
  std::vector<Variable> masks;

  static PaddedModel make(Manifest model, const Manifest &program);
  /// Gives a new session all that its run starts from.
  void initialize(Session &session, const RunPlan &plan) const;
};

} // namespace stan::search

#endif // STAN_RUNTIME_SEARCH_PADDING_H

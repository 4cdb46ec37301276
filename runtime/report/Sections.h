//===- Sections.h - The parts of the report ---------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each returns HTML, which is empty if the run has nothing of the kind to show.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_REPORT_SECTIONS_H
#define STAN_RUNTIME_REPORT_SECTIONS_H

#include "runtime/RunPlan.h"
#include "runtime/report/Findings.h"

namespace stan::report {

std::string showConfusion(const Findings &findings, const Dataset &data);
std::string showFit(const Findings &findings, const Dataset &data);
std::string showMistakes(const Findings &findings, const RunPlan &plan,
                         const Session &session);
/// A few validation samples of a model whose targets are tokens, as it decodes
/// them.
std::string showSequences(const RunPlan &plan, Session &session);

/// `seconds` has the time of each of the model's launches.
std::string showTime(const Manifest &model, std::span<const double> seconds);
std::string showMemory(const Manifest &model, size_t entryBytes);

} // namespace stan::report

#endif // STAN_RUNTIME_REPORT_SECTIONS_H

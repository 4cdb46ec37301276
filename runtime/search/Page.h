//===- Page.h - A search's report.html --------------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SEARCH_PAGE_H
#define STAN_RUNTIME_SEARCH_PAGE_H

#include "runtime/RunFolder.h"
#include "runtime/search/Roster.h"
#include "runtime/search/Tournament.h"

namespace stan::search {

/// The tournament must be over, and have a best trial.
std::string makePage(const Roster &roster, const Tournament &tournament,
                     const std::optional<TestMetrics> &test);

} // namespace stan::search

#endif // STAN_RUNTIME_SEARCH_PAGE_H

//===- Report.h - A run as one self-contained page --------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_REPORT_REPORT_H
#define STAN_RUNTIME_REPORT_REPORT_H

#include "runtime/RunFolder.h"
#include "runtime/RunPlan.h"
#include "runtime/report/Findings.h"

namespace stan {

/// Writes the folder's report.html. `findings` are of the session's weights as
/// they are now, and the folder's metrics must be complete.
void writeReport(const RunPlan &plan, Session &session,
                 const report::Findings &findings, const RunFolder &folder);

} // namespace stan

#endif // STAN_RUNTIME_REPORT_REPORT_H

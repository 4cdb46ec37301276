//===- TokenRows.h - Checks and measures rows of tokens ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_TOKENROWS_H
#define STAN_RUNTIME_DATA_TOKENROWS_H

#include "runtime/Manifest.h"
#include "runtime/data/DiskTable.h"

namespace stan {

/// Refuses any number in `rows` that is not one of the `tokens`, and returns
/// each row's length without its closing padding. `what` is for messages.
std::vector<uint32_t> measureTokens(const Rows &rows, size_t count,
                                    bool areBytes, const TokenSpec &tokens,
                                    std::string_view what);

} // namespace stan

#endif // STAN_RUNTIME_DATA_TOKENROWS_H

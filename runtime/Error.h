//===- Error.h - A failure that is the user's to mend -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_ERROR_H
#define STAN_RUNTIME_ERROR_H

#include <stdexcept>

namespace stan {

/// Bad input or a failed run. The message names the place and the cause, and
/// reads well after "stan: error: ".
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Flags that make no sense together or for this model; exit status 2.
class UsageError : public Error {
public:
  using Error::Error;
};

} // namespace stan

#endif // STAN_RUNTIME_ERROR_H

//===- NewestWeights.h - The weights that a run saved last ------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_NEWESTWEIGHTS_H
#define STAN_RUNTIME_NEWESTWEIGHTS_H

#include "runtime/File.h"

#include <optional>
#include <string>

namespace stan {

/// A killed run may have a checkpoint that is newer than its
/// weights.safetensors, or no such file at all. Whatever reads weights goes
/// through this class.
class NewestWeights {
public:
  /// `requestedPath` is any safetensors file. Only a run's weights.safetensors
  /// is replaced by its checkpoint's weights, and only if
  /// `considersCheckpoint`.
  explicit NewestWeights(Path requestedPath, bool considersCheckpoint = true);

  /// Of a safetensors file that exists while this object does.
  Path getPath() const { return extracted ? extracted->path() : requestedPath; }
  /// For messages.
  std::string getName() const { return requestedPath.string(); }
  bool isFromCheckpoint() const { return extracted.has_value(); }
  /// What the user should know, if anything.
  const std::optional<std::string> &getNote() const { return note; }

private:
  Path requestedPath;
  std::optional<MemoryFile> extracted;
  std::optional<std::string> note;
};

} // namespace stan

#endif // STAN_RUNTIME_NEWESTWEIGHTS_H

//===- Decoding.h - Predicts sequences of tokens ----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DECODING_H
#define STAN_RUNTIME_DECODING_H

#include "runtime/Inference.h"

namespace stan {

class Decoder {
public:
  /// Whether the model predicts a score for each step and token of its targets.
  static bool suits(const Manifest &model);
  /// Refuses a beam that does not suit the model.
  static void check(const Manifest &model, size_t beam);
  Decoder(Session &session, size_t beam);

  /// How many samples `decodeBatch` takes.
  size_t capacity() const { return session.manifest().batchSize / beam; }
  /// Appends the likeliest row of tokens for each of the session's samples
  /// `ids`.
  void decodeBatch(std::span<const int32_t> ids, std::vector<float> &rows);
  /// The same for any samples. It replaces the session's data.
  std::vector<float> decode(const SampleView &samples);

private:
  const Variable &find(std::string_view name) const;
  void search(std::span<const int32_t> ids, std::vector<float> &rows);
  void takeLikeliest(std::span<const int32_t> ids, std::vector<float> &rows);

  Session &session;
  size_t beam;
  size_t length;
};

} // namespace stan

#endif // STAN_RUNTIME_DECODING_H

//===- Decoding.cpp - Predicts sequences of tokens ------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Decoding.h"

#include "runtime/Text.h"
#include "runtime/data/Vocabulary.h"

#include <algorithm>
#include <numeric>

using namespace stan;

static bool searches(const Manifest &model) {
  return std::ranges::count(model.variables, "beam.token", &Variable::name) > 0;
}

bool Decoder::suits(const Manifest &model) {
  const TargetSpec &target = model.target;
  return target.tokens &&
         outputShapeOf(model) == Shape{target.shape[0], target.tokens->count};
}

void Decoder::check(const Manifest &model, size_t beam) {
  if (beam > 1 && !searches(model))
    fail<UsageError>(
        "--beam is for a model that predicts each token from those "
        "before it, which '{}' does not",
        model.name);
  if (beam > model.batchSize)
    fail<UsageError>("--beam must be at most the batch size, {}, but is {}",
                     model.batchSize, beam);
}

Decoder::Decoder(Session &session, size_t beam)
    : session(session), beam(beam),
      length(elementCount(session.manifest().target.shape)) {
  const Manifest &model = session.manifest();
  if (!searches(model))
    return;
  std::vector<float> groups, ranks;
  for (size_t slot = 0; slot < model.batchSize; ++slot) {
    const size_t group = slot / beam;
    groups.push_back(static_cast<float>(group));
    ranks.push_back(static_cast<float>(slot % beam));
  }
  session.write(find("beam.group"), groups);
  session.write(find("beam.rank"), ranks);
}

const Variable &Decoder::find(std::string_view name) const {
  return *std::ranges::find(session.manifest().variables, name,
                            &Variable::name);
}

void Decoder::takeLikeliest(std::span<const int32_t> ids,
                            std::vector<float> &rows) {
  const std::vector<float> scores = session.predict(ids);
  const size_t classes = session.manifest().target.tokens->count;
  for (size_t at = 0; at < scores.size(); at += classes) {
    const auto step = std::span(scores).subspan(at, classes);
    rows.push_back(
        static_cast<float>(std::ranges::max_element(step) - step.begin()));
  }
}

/// Scores only fall, so once the best of a beam has ended, no other can win.
void Decoder::search(std::span<const int32_t> ids, std::vector<float> &rows) {
  std::vector<int32_t> slots;
  for (int32_t id : ids)
    slots.insert(slots.end(), beam, id);
  session.encode(slots);

  std::vector<float> tokens;
  size_t count = 0;
  for (bool isLive = true; isLive && count < length; ++count) {
    session.decodeToken(beam);
    tokens = session.read(find("beam.token"));
    isLive = !session.manifest().target.tokens->isPadded;
    for (size_t best = 0; best < slots.size(); best += beam)
      isLive |= tokens[best] > float{End};
  }

  const std::vector<float> parents = session.read(find("beam.parent"));
  const std::vector<float> history = session.read(find("beam.history"));
  for (size_t best = 0; best < slots.size(); best += beam) {
    const auto earlier = std::span(history).subspan(
        static_cast<size_t>(parents[best]) * length, count - 1);
    rows.insert(rows.end(), earlier.begin(), earlier.end());
    rows.push_back(tokens[best]);
    rows.insert(rows.end(), length - count, Padding);
  }
}

void Decoder::decodeBatch(std::span<const int32_t> ids,
                          std::vector<float> &rows) {
  if (searches(session.manifest()))
    search(ids, rows);
  else
    takeLikeliest(ids, rows);
}

std::vector<float> Decoder::decode(const SampleView &samples) {
  const Manifest &model = session.manifest();
  std::vector<float> rows;
  std::vector<int32_t> ids;
  for (size_t at = 0; at < samples.count(); at += capacity()) {
    ids.resize(std::min(capacity(), samples.count() - at));
    std::iota(ids.begin(), ids.end(), 0);
    SampleView batch = samples;
    batch.bytes = samples.bytes.subspan(at * samples.rowBytes(),
                                        ids.size() * samples.rowBytes());
    const Dataset table = makeTable(model, batch, {}, model.batchSize);
    session.setData(table);
    decodeBatch(ids, rows);
  }
  return rows;
}

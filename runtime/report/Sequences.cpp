//===- Sequences.cpp - Decoded samples and their attention ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Decoding.h"
#include "runtime/Text.h"
#include "runtime/data/Vocabulary.h"
#include "runtime/report/Html.h"
#include "runtime/report/Sections.h"

#include <algorithm>
#include <cstring>

using namespace stan;
using namespace stan::report;

static constexpr size_t MostExamples = 12, MostMaps = 6;
/// Of either sequence in a map.
static constexpr size_t MostMappedTokens = 40;

using Row = std::vector<float>;

static Row asNumbers(std::span<const std::byte> bytes, bool areBytes,
                     bool isPadded) {
  Row row(bytes.size() / (areBytes ? 1 : sizeof(float)));
  if (areBytes)
    std::ranges::transform(bytes, row.begin(), std::to_integer<int>);
  else
    std::memcpy(row.data(), bytes.data(), bytes.size());
  while (isPadded && !row.empty() && row.back() == 0)
    row.pop_back();
  return row;
}

namespace {
class SequenceSection {
public:
  SequenceSection(const RunPlan &plan, Session &session)
      : plan(plan), model(plan.manifest), session(session),
        inputWords(plan.data.inputWords), targetWords(plan.data.targetWords) {}

  std::string drawTable(std::span<const int32_t> ids, Decoder &decoder) const;
  std::string drawMaps(std::span<const int32_t> ids) const;

private:
  Row inputOf(int32_t id) const {
    const bool areBytes = plan.data.inputsAreBytes;
    return asNumbers(session.readInput(id, model.input.shape[0] *
                                               (areBytes ? 1 : sizeof(float))),
                     areBytes, /*isPadded=*/true);
  }
  Row targetOf(int32_t id) const {
    return asNumbers(session.readTargets(id, 1), false,
                     session.manifest().target.tokens->isPadded);
  }
  std::string drawMap(int32_t id, const Shape &shape,
                      std::span<const float> shares) const;

  const RunPlan &plan;
  const Manifest &model;
  Session &session;
  Vocabulary inputWords, targetWords;
};
} // namespace

std::string SequenceSection::drawTable(std::span<const int32_t> ids,
                                       Decoder &decoder) const {
  Row decoded;
  decoder.decodeBatch(ids, decoded);
  const size_t length = model.target.shape[0];
  std::string html = "<table><tr><th>input<th>target<th>output</tr>\n";
  for (size_t i = 0; i < ids.size(); ++i) {
    const std::string target =
        targetWords.spell(targetOf(ids[i]), *model.target.tokens);
    const std::string output = targetWords.spell(
        std::span(decoded).subspan(i * length, length), *model.target.tokens);
    html += formatText(
        "<tr><td>{}<td>{}<td{}>{}</tr>\n",
        model.input.tokens
            ? escape(inputWords.spell(inputOf(ids[i]), *model.input.tokens))
            : formatText("#{}", ids[i] - plan.data.trainCount),
        escape(target), output == target ? "" : " class=wrong", escape(output));
  }
  return html + "</table>";
}

/// `shares` are one sample's, of [keys, heads, queries].
std::string SequenceSection::drawMap(int32_t id, const Shape &shape,
                                     std::span<const float> shares) const {
  Row input = inputOf(id);
  Row target = targetOf(id);
  input.resize(std::min(input.size(), MostMappedTokens));
  target.resize(std::min(target.size(), MostMappedTokens));
  std::string html = "<table class=map><tr><th>";
  for (float token : input)
    html += "<th>" + escape(inputWords.spell(static_cast<size_t>(token)));
  for (size_t query = 0; query < target.size(); ++query) {
    html += "\n<tr><th>" +
            escape(targetWords.spell(static_cast<size_t>(target[query])));
    for (size_t key = 0; key < input.size(); ++key) {
      double share = 0;
      for (size_t head = 0; head < shape[2]; ++head)
        share += shares[(key * shape[2] + head) * shape[3] + query];
      html += formatText("<td title={0:.2f} style=\"opacity:{0:.2f}\">",
                         share / static_cast<double>(shape[2]));
    }
  }
  return html + "</table>\n";
}

std::string SequenceSection::drawMaps(std::span<const int32_t> ids) const {
  const auto attention =
      std::ranges::find(model.variables, "attention", &Variable::name);
  if (attention == model.variables.end() ||
      attention->role != Variable::Role::Decoder ||
      attention->shape[1] != model.input.shape[0] ||
      attention->shape[3] != model.target.shape[0])
    return "";
  session.evaluate(ids);
  const std::vector<float> shares = session.read(*attention);
  const size_t each = shares.size() / model.batchSize;
  std::string html;
  for (size_t i = 0; i < std::min(ids.size(), MostMaps); ++i)
    html += drawMap(ids[i], attention->shape,
                    std::span(shares).subspan(i * each, each));
  return section("Attention",
                 "How much the last attention layer draws on each input token "
                 "while it is shown the target; the mean of its heads.",
                 "<div class=maps>" + html + "</div>");
}

std::string report::showSequences(const RunPlan &plan, Session &session) {
  if (!Decoder::suits(plan.manifest) || plan.manifest.sharding.own)
    return "";
  Decoder decoder(session, 1);
  std::vector<int32_t> ids(
      std::min({MostExamples, decoder.capacity(), plan.data.validationCount}));
  for (size_t i = 0; i < ids.size(); ++i)
    ids[i] = static_cast<int32_t>(plan.data.trainCount +
                                  i * plan.data.validationCount / ids.size());
  const SequenceSection parts(plan, session);
  const std::string table = parts.drawTable(ids, decoder);
  return section("Sample outputs",
                 formatText("From across the {} split, decoded greedily.",
                            plan.data.getValidationName()),
                 table) +
         parts.drawMaps(ids);
}

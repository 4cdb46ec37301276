//===- Report.cpp - A run as one self-contained page ----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/report/Report.h"

#include "runtime/Text.h"
#include "runtime/report/Html.h"
#include "runtime/report/Sections.h"

#include <algorithm>

using namespace stan;
using namespace stan::report;

using History = std::vector<EpochMetrics>;

/// About one for each pixel across a chart.
static constexpr size_t MostPointsOnCurve = 500;

static std::string showFacts(const RunPlan &plan, const EpochMetrics &last,
                             const RunFolder &folder) {
  size_t parameters = 0;
  for (const Variable &variable : plan.manifest.variables)
    if (variable.role == Variable::Role::Parameter)
      parameters += elementCount(variable.shape);

  std::string html;
  auto add = [&](const std::string &value, const std::string &name) {
    html += formatText("<div><b>{}</b>{}</div>\n", value, name);
  };
  auto addScore = [&](const std::string &splitName, double loss,
                      std::optional<double> accuracy) {
    if (accuracy)
      add(formatText("{:.2f}%", 100 * *accuracy), splitName + " accuracy");
    add(formatText("{:.4g}", loss), splitName + " loss");
  };
  addScore(plan.data.getValidationName(), last.valLoss, last.valAccuracy);
  if (plan.data.testCount > 0 &&
      std::filesystem::exists(folder.testMetrics())) {
    const TestMetrics test = TestMetrics::load(folder.testMetrics());
    addScore("test", test.loss, test.accuracy);
  }
  add(formatSeconds(last.trainSeconds), "of training");
  add(formatSeconds(last.trainSeconds / static_cast<double>(last.step)),
      "a step");
  add(formatCount(parameters), "parameters");
  return "<div class=facts>" + html + "</div>\n";
}

static std::string showCurves(const RunPlan &plan, const History &history) {
  size_t stride = (history.size() + MostPointsOnCurve - 1) / MostPointsOnCurve;
  auto trace = [&](const char *name, const char *color, auto valueOf) {
    Series series{name, color, Series::Style::Line, {}};
    for (size_t i = (history.size() - 1) % stride; i < history.size();
         i += stride)
      if (const std::optional<double> value = valueOf(history[i]))
        series.points.push_back(
            {plan.calendar.countEpochs(history[i].step), *value});
    return series;
  };
  const char *splitName = plan.data.getValidationName();
  using Epoch = const EpochMetrics &;
  std::string html = Chart{
      "Loss",
      "epoch",
      true,
      "",
      {trace("training", Amber, [](Epoch epoch) { return epoch.trainLoss; }),
       trace(splitName, Blue, [](Epoch epoch) {
         return epoch.valLoss;
       })}}.toHtml();
  if (history.back().valAccuracy)
    html += Chart{
        "Accuracy",
        "epoch",
        true,
        "%",
        {trace(splitName, Blue, [](Epoch epoch) {
          return epoch.valAccuracy ? std::optional(100 * *epoch.valAccuracy)
                                   : std::nullopt;
        })}}.toHtml();
  if (plan.manifest.isGuarded())
    html += Chart{
        "Guarded work reused",
        "epoch",
        true,
        "%",
        {trace("training", Amber, [](Epoch epoch) {
          return 100 * epoch.skipped;
        })}}.toHtml();
  return section("Learning curves",
                 formatText("Training figures are means over each epoch; the "
                            "{} split is evaluated after it.",
                            splitName),
                 "<div class=columns>" + html + "</div>");
}

static std::string showSettings(const RunPlan &plan) {
  std::string html;
  auto add = [&](std::string_view name, std::string_view value) {
    html +=
        formatText("<div><dt>{}<dd>{}</div>\n", escape(name), escape(value));
  };
  const Manifest &model = plan.manifest;
  add("--data", plan.options.data);
  if (!plan.options.init.empty())
    add("--init", plan.options.init);
  add("--device", model.device);
  add("--precision", model.precision);
  add("--batch-size", std::to_string(model.batchSize));
  add("--optimizer", model.optimizer);
  add("--memoize", model.memoization());
  for (const RecipeKey &key : recipeKeys())
    if (auto found = plan.settings.inEffect.find(key.name);
        found != plan.settings.inEffect.end())
      add(key.flag(), formatValue(found->second));
  for (const auto &[name, value] : plan.settings.layerSettings)
    add("--set " + name, formatValue(value));
  return section("Settings",
                 "As they took effect, from the flags, the model's recipe or "
                 "the defaults.",
                 "<dl>" + html + "</dl>");
}

static std::string describeRun(const RunPlan &plan, const Session &session,
                               uint64_t step) {
  std::string steps = formatCount(step);
  if (step < plan.totalSteps)
    steps = formatText("<span class=wrong>Interrupted</span> after {} of {}",
                       steps, formatCount(plan.totalSteps));
  return formatText(
      "{} steps on {} samples, evaluated on {} {} samples{} · {} · {}", steps,
      formatCount(plan.data.trainCount), formatCount(plan.data.validationCount),
      plan.data.getValidationName(),
      plan.data.isValidationHeldOut ? " that were held out" : "",
      escape(session.deviceDescription()), escape(plan.manifest.precision));
}

/// A model may leave no room for the copy of its state that is timed.
static std::string measureTime(Session &session) {
  try {
    return showTime(session.manifest(), session.timeLaunches());
  } catch (const Error &error) {
    return section("Time by layer", "Not measured: " + escape(error.what()),
                   "");
  }
}

void stan::writeReport(const RunPlan &plan, Session &session,
                       const Findings &findings, const RunFolder &folder) {
  History history = folder.readMetrics();
  if (history.empty())
    fail("'{}' is empty", folder.metrics().string());
  std::string page = startPage(plan.manifest.name, "training report",
                               describeRun(plan, session, history.back().step));
  page += showFacts(plan, history.back(), folder);
  page += showCurves(plan, history);
  page += showConfusion(findings, plan.data);
  page += showFit(findings, plan.data);
  page += showMistakes(findings, plan, session);
  page += showSequences(plan, session);
  page += measureTime(session);
  page += showMemory(plan.manifest, session.entryBytes());
  page += showSettings(plan);
  writeTextFile(folder.report(),
                page + "<footer>Compiled and trained by STAN.</footer>\n");
}

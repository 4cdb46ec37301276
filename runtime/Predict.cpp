//===- Predict.cpp - Applies a finished run to a file ---------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Predict.h"

#include "runtime/Console.h"
#include "runtime/Decoding.h"
#include "runtime/Predictions.h"
#include "runtime/RunConfig.h"
#include "runtime/Text.h"
#include "runtime/data/PredictionScaling.h"

#include <cmath>

using namespace stan;
namespace fs = std::filesystem;

namespace {
/// All of a prediction that can be worked out without a device.
struct Request {
  Request(std::string_view manifest, const PredictOptions &options);

  Manifest model;
  Preprocessing preprocessing;
  Weights weights;
  std::vector<std::string> notes;
  UnlabelledSamples samples;
};
} // namespace

static void checkDestination(const PredictOptions &options) {
  Path out = options.out;
  std::error_code ignored;
  if (out.has_parent_path() && !fs::is_directory(out.parent_path(), ignored))
    fail("cannot write '{}': there is no folder '{}'", options.out,
         out.parent_path().string());
  if (fs::equivalent(out, options.input, ignored))
    fail<UsageError>("-o would overwrite the input, '{}'; choose another name",
                     options.input);
}

/// Gives the model's layers the values that `--set` gave them in the run. The
/// directory of a library's `save` has no configuration.
static void applyLayerSettings(const RunFolder &run, Manifest &model) {
  if (!isPresent(run.config()))
    return;
  const std::map<std::string, double> values = readLayerSettings(run.config());
  for (FeedField &field : model.feeds)
    if (const auto stored = values.find(field.name); stored != values.end())
      field.value = stored->second;
}

Request::Request(std::string_view manifest, const PredictOptions &options)
    : model(Manifest::parse(manifest)),
      preprocessing(Preprocessing::load(model, options.run)) {
  applyLayerSettings(RunFolder(options.run), model);
  const NewestWeights newest(RunFolder(options.run).weights());
  weights = loadAllWeights(model, newest);
  if (const std::optional<std::string> &note = newest.getNote())
    notes.push_back(*note);
  checkDestination(options);
  Decoder::check(model, options.beam);
  samples = loadUnlabelled(options.input, model.input, preprocessing.schema,
                           notes, {"", options.decimal, options.threads});
  preprocessing.normalization =
      adaptNormalization(preprocessing.normalization, preprocessing.schema,
                         samples, options.input, options.checksScale, notes);
}

void stan::checkPrediction(std::string_view manifest,
                           const PredictOptions &options) {
  const Request request(manifest, options);
}

void stan::predict(std::string_view manifest, const DeviceFactory &makeDevice,
                   const PredictOptions &options, Console &console) {
  Request request(manifest, options);
  for (const std::string &note : request.notes)
    console.note(note);
  const Manifest &model = request.model;
  UnlabelledSamples &samples = request.samples;

  Session session(model, Settings::resolve(model, {}),
                  makeDevice({options.threads}));
  session.setWeights(request.weights);
  session.setNormalization(request.preprocessing.normalization);
  if (!request.preprocessing.schema.targetWords.empty())
    session.declareTargetPadding();
  const SampleView view = {samples.inputs, samples.inputsAreBytes,
                           samples.storedShape};
  const TargetSpec &target = model.target;
  const bool decodes = Decoder::suits(model);
  Predictions predictions{decodes ? Decoder(session, options.beam).decode(view)
                                  : infer(session, view),
                          decodes ? target.shape : outputShapeOf(model),
                          target,
                          std::move(samples.files),
                          std::move(request.preprocessing.schema),
                          model.input.tokens.has_value()};
  if (decodes)
    predictions.spell(*target.tokens);

  auto bad = std::ranges::find_if_not(predictions.outputs,
                                      [](float x) { return std::isfinite(x); });
  if (bad != predictions.outputs.end())
    fail("the output for sample {} of '{}' is {}; check the size of its values",
         static_cast<size_t>(bad - predictions.outputs.begin()) /
             elementCount(predictions.shape),
         options.input, *bad);

  if (options.out.ends_with(".csv"))
    predictions.saveCsv(options.out);
  else if (!options.out.empty())
    predictions.saveNpy(options.out);
  if (predictions.hasClasses() || options.out.empty())
    for (size_t sample = 0; sample < predictions.count(); ++sample)
      console.printResult(predictions.formatLine(sample));
  if (!options.out.empty())
    console.note(formatText("wrote the outputs for {} sample{} to '{}'",
                            samples.count, samples.count == 1 ? "" : "s",
                            options.out));
}

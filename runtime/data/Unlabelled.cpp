//===- Unlabelled.cpp - Samples to predict on -----------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/Unlabelled.h"

#include "runtime/Text.h"
#include "runtime/data/ArrayFile.h"
#include "runtime/data/CsvFeatures.h"
#include "runtime/data/Encoding.h"
#include "runtime/data/FeatureOffsets.h"
#include "runtime/data/FileName.h"
#include "runtime/data/Fit.h"
#include "runtime/data/ImageArray.h"
#include "runtime/data/ImageFormat.h"
#include "runtime/data/TextLines.h"
#include "runtime/data/TokenRows.h"

#include <algorithm>

using namespace stan;

static ArrayRef openImages(const DataRequest &request, const DataSchema &schema,
                           std::vector<std::string> &files) {
  std::vector<Path> images;
  std::vector<Path> strays;
  // A file that is named explicitly is read in any format.
  listImages(request.path,
             schema.decisions.listsAllImageFormats || !isFolder(request.path),
             images, strays);
  if (images.empty())
    fail("'{}' has no images; for other data, name the file",
         request.path.string());
  request.noteUnused(std::vector<std::string>(strays.begin(), strays.end()));
  files.assign(images.begin(), images.end());
  ImageSource source = ImageSource::fromFiles(request.path, std::move(images));
  DataSchema format = schema;
  if (format.imageShape.empty())
    format.imageShape = chooseImageShape(source, request.input);
  // Only a run that knows its own scale can convert from another bit depth.
  if (schema.decisions.inputScale)
    format.decisions.imageBitDepth = findBitDepth(source);
  if (schema.isBgr && ImageLayout(format.imageShape).channels >= 3)
    request.notes.emplace_back("the model was trained on Caffe's data, so "
                               "images are read in its order of colours, BGR");
  return makeImageArray(std::move(source), format, request.options.threads);
}

static ArrayRef openTable(const DataRequest &request,
                          const DataSchema &schema) {
  CsvTable table(request.path, schema.featureNames, schema.decisions,
                 request.notes);
  CsvTable::Columns columns =
      findFeatureColumns(table, table.columns(), request.input, schema);
  CsvTable::Columns sorted = columns;
  std::ranges::sort(sorted);
  CsvTable::Columns unused;
  std::ranges::set_difference(table.columns(), sorted,
                              std::back_inserter(unused));
  request.noteUnused(table.namesOf(unused));
  DecimalMark mark = request.options.decimal ? *request.options.decimal
                                             : table.findDecimalMark(columns);
  return readFeatures(table, columns, mark, schema.decisions);
}

static ArrayRef openText(const DataRequest &request, const DataSchema &schema,
                         std::vector<std::string> &texts) {
  if (schema.inputWords.empty())
    fail("'{}' is text, but the model was trained on arrays of tokens, so it "
         "has "
         "no vocabulary",
         request.path.string());
  const TextLines lines(request.path, 1, 2, schema.decisions.normalizesText);
  for (size_t sample = 0; sample < lines.size(); ++sample)
    texts.emplace_back(lines.cell(sample, 0));
  return lines.encode(0,
                      {Vocabulary(schema.inputWords), *request.input.tokens,
                       request.input.shape[0], false},
                      request.notes);
}

static ArrayFile readOnlyInputs(const Path &path) {
  std::vector<NpzMember> members = listNpzMembers(path);
  std::vector<std::string> keys(members.size());
  std::ranges::transform(members, keys.begin(), &NpzMember::key);
  if (members.size() > 1)
    std::erase_if(members, [](const NpzMember &member) {
      return FileName(member.key).part() != Part::Inputs;
    });
  if (members.size() != 1)
    fail("'{}' holds {}; save only the inputs to predict on", path.string(),
         keys.empty() ? "nothing" : formatNames(keys));
  return readNpzHeader(members.front());
}

/// Null if the file is not an array.
static ArrayRef openArray(const Path &path, const InputSpec &input) {
  std::optional<ArrayFile> array =
      isNpz(path) ? readOnlyInputs(path) : readNpyHeader(makeFileOpener(path));
  if (!array)
    array = readIdxHeader(path);
  if (!array)
    return nullptr;
  // One sample may come without a dimension for the batch.
  Shape whole = array->sampleShape;
  whole.insert(whole.begin(), array->count);
  if (differsByFlattening(whole, input.shape)) {
    array->count = 1;
    array->sampleShape = whole;
  }
  return std::make_shared<ArrayFile>(*array);
}

UnlabelledSamples stan::loadUnlabelled(const Path &path, const InputSpec &input,
                                       const DataSchema &schema,
                                       std::vector<std::string> &notes,
                                       const DataOptions &options) {
  TargetSpec noTarget;
  DataRequest request{path, input, noTarget, options, notes};
  UnlabelledSamples samples;
  bool isImages = isFolder(path) || hasImageSignature(path);
  ArrayRef array = isImages ? openImages(request, schema, samples.files)
                            : openArray(path, input);
  if (!array && input.tokens && isText(path))
    array = openText(request, schema, samples.files);
  bool isTable = !array && isText(path);
  if (isTable)
    array = openTable(request, schema);
  if (!array)
    fail("'{}' is not an .npy, .npz, IDX or CSV file, nor {}", path.string(),
         ReadableImageFormats);
  if (options.decimal && !isTable)
    fail<UsageError>("--decimal is for CSV files, but '{}' is not one",
                     path.string());

  array->checkSize();
  samples.count = array->count;
  samples.storedShape = findStoredShape(*array, input);
  array = subtractFeatureOffsets(array, schema.decisions.featureOffsets);
  samples.inputsAreBytes = array->type.isByte();
  // `adaptNormalization` goes by the values, if the run has recorded its scale.
  bool goesByType = !input.tokens && !schema.decisions.inputScale;
  if (goesByType && samples.inputsAreBytes && !schema.inputsAreRaw)
    fail("'{}' holds bytes, but the model was trained on floats that were "
         "prepared elsewhere; "
         "prepare these the same way, and save them as floats",
         path.string());
  // Beside training data of bytes, an array of floats is already normalised.
  samples.inputsAreRaw =
      schema.inputsAreRaw &&
      (samples.inputsAreBytes || isTable || !schema.inputsAreBytes);
  if (goesByType && schema.inputsAreRaw && !samples.inputsAreRaw)
    notes.push_back(formatText("'{}' is not bytes, so it is taken as it is, "
                               "without the model's mean and scale",
                               path.string()));

  size_t bytes = saturatingProduct(
      saturatingProduct(samples.count, array->sampleElements()),
      samples.inputsAreBytes ? 1 : sizeof(float));
  checkHostMemory(bytes, path);
  samples.inputs.reserve(bytes);
  array->appendValues(samples.inputsAreBytes, samples.inputs);
  if (input.tokens)
    measureTokens({samples.inputs, nullptr, samples.count}, samples.count,
                  samples.inputsAreBytes, *input.tokens,
                  formatText("'{}'", path.string()));
  return samples;
}

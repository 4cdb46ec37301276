//===- Mistakes.cpp - Where the model is most wrong -----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Inference.h"
#include "runtime/Text.h"
#include "runtime/report/Html.h"
#include "runtime/report/Sections.h"

#include <algorithm>
#include <cstring>

using namespace stan;
using namespace stan::report;

/// A larger image is thinned to this, and a smaller one is shown as a row.
static constexpr size_t LongestSide = 160;
static constexpr size_t ShortestSide = 4;
static constexpr size_t MostRows = 12;
static constexpr size_t MostColumns = 8;

static std::vector<float> readSample(const Session &session,
                                     const Dataset &data, int32_t id) {
  std::vector<float> values(elementCount(data.storedShape));
  std::vector<std::byte> stored = session.readInput(
      id, data.inputsAreBytes ? values.size() : bytesOf(values).size());
  if (data.inputsAreBytes)
    std::ranges::transform(stored, values.begin(), std::to_integer<uint8_t>);
  else
    std::memcpy(values.data(), stored.data(), stored.size());
  return values;
}

/// Empty if the samples are not pictures.
static Shape findPictureShape(const Dataset &data) {
  const Shape &shape =
      data.imageShape.empty() ? data.storedShape : data.imageShape;
  bool isPicture =
      shape.size() == 3 &&
      std::min(shape[1], shape[isChannelsLast(shape) ? 0 : 2]) >= ShortestSide;
  return isPicture ? shape : Shape();
}

/// Returns the values as [channels, height, width], and changes `shape` to
/// that.
static std::vector<float> moveChannelsFirst(std::vector<float> values,
                                            Shape &shape) {
  if (!isChannelsLast(shape))
    return values;
  const Shape strides = {1, shape[1] * shape[2], shape[2]};
  shape = {shape[2], shape[0], shape[1]};
  std::vector<float> planes;
  planes.reserve(values.size());
  forEachOffset(shape, strides,
                [&](size_t offset) { planes.push_back(values[offset]); });
  return planes;
}

/// Three or four channels are colours; of any other number, the first is shown.
/// Floats have no fixed range, so each picture is stretched to its own.
static std::string drawSample(std::vector<float> values, const Dataset &data) {
  Shape shape = findPictureShape(data);
  values = moveChannelsFirst(std::move(values), shape);
  size_t height = shape[1];
  size_t width = shape[2];
  bool hasColor = shape[0] == 3 || shape[0] == 4;
  values.resize((hasColor ? 3 : 1) * height * width);
  double black = data.inputsAreBytes ? 0 : std::ranges::min(values);
  double white = data.inputsAreBytes ? 255 : std::ranges::max(values);
  double scale = white > black ? 255 / (white - black) : 0;

  size_t stride = (std::max(height, width) + LongestSide - 1) / LongestSide;
  std::vector<unsigned char> pixels;
  for (size_t y = 0; y < height; y += stride) {
    for (size_t x = 0; x < width; x += stride) {
      for (size_t color = 0; color < 3; ++color) {
        size_t channel = data.isBgr ? 2 - color : color;
        float value =
            values[((hasColor ? channel : 0) * height + y) * width + x];
        pixels.push_back(static_cast<unsigned char>((value - black) * scale));
      }
    }
  }
  return toImageUrl(pixels, (width + stride - 1) / stride);
}

namespace {
/// A mistake's parts, as HTML.
struct Caption {
  Caption(const Mistake &mistake, const Dataset &data, bool hasLabels)
      : sample(static_cast<size_t>(mistake.id) - data.trainCount) {
    auto show = [&](double value) {
      return hasLabels ? escape(nameOfClass(data, static_cast<size_t>(value)))
                       : formatText("{:.4g}", value);
    };
    truth = show(mistake.truth);
    if (mistake.outputIndex)
      truth = formatText("output {}: {}", *mistake.outputIndex, truth);
    predicted = show(mistake.predicted);
    severity = hasLabels ? formatText("{:.1f}%", 100 * mistake.severity)
                         : formatText("{:.4g}", mistake.severity);
  }

  size_t sample;
  std::string truth, predicted, severity;
};
} // namespace

static std::string drawGallery(const Findings &findings, const Dataset &data,
                               const Session &session) {
  bool hasLabels = !findings.confusion.empty();
  std::string html = "<div class=gallery>\n";
  for (const Mistake &mistake : findings.mistakes) {
    Caption caption(mistake, data, hasLabels);
    html += formatText("<figure><img alt='sample {0}' "
                       "src='{1}'><figcaption><b>{2}</b> taken for "
                       "<span class=wrong>{3}</span><small>#{0} · {4} "
                       "{5}</small></figcaption></figure>\n",
                       caption.sample,
                       drawSample(readSample(session, data, mistake.id), data),
                       caption.truth, caption.predicted, caption.severity,
                       hasLabels ? "sure" : "error");
  }
  return html + "</div>";
}

static std::string drawRows(const Findings &findings, const Dataset &data,
                            const Session &session) {
  bool hasLabels = !findings.confusion.empty();
  size_t features = elementCount(data.storedShape);
  size_t columns = std::min(features, MostColumns);
  std::string html =
      formatText("<table><tr><th>#<th>true<th>predicted<th class=n>{}",
                 hasLabels ? "sure" : "error");
  for (size_t i = 0; i < columns; ++i)
    html += "<th class=n>" + (i < data.featureNames.size()
                                  ? escape(data.featureNames[i])
                                  : formatText("x{}", i));

  for (size_t row = 0; row < std::min(findings.mistakes.size(), MostRows);
       ++row) {
    const Mistake &mistake = findings.mistakes[row];
    Caption caption(mistake, data, hasLabels);
    html += formatText(
        "</tr>\n<tr><td>{}<td><b>{}</b><td class=wrong>{}<td class=n>{}",
        caption.sample, caption.truth, caption.predicted, caption.severity);
    std::vector<float> values = readSample(session, data, mistake.id);
    for (size_t i = 0; i < columns; ++i)
      html += formatText("<td class=n>{:.5g}", values[i]);
  }
  html += "</table>";
  if (columns < features)
    html += formatText("<small>The first {} of {} inputs.</small>", columns,
                       formatCount(features));
  return html;
}

std::string report::showMistakes(const Findings &findings, const RunPlan &plan,
                                 const Session &session) {
  if (findings.mistakes.empty())
    return "";
  const char *note = findings.confusion.empty()
                         ? "The samples with the largest mean "
                           "squared error, each with its worst output."
                         : "The wrong answers that the model was surest of.";
  return section("Worst mistakes",
                 formatText("{} # counts from 0 in the {} split.", note,
                            plan.data.getValidationName()),
                 findPictureShape(plan.data).empty()
                     ? drawRows(findings, plan.data, session)
                     : drawGallery(findings, plan.data, session));
}

std::string report::showFit(const Findings &findings, const Dataset &data) {
  if (findings.points.empty())
    return "";
  auto [least, most] = std::ranges::minmax(findings.points, {}, &Point::x);
  Chart chart{"Predicted",
              "true",
              false,
              "",
              {{"", Blue, Series::Style::Dots, findings.points},
               {"a perfect fit",
                Grey,
                Series::Style::Guide,
                {{least.x, least.x}, {most.x, most.x}}}}};
  return section("Predicted against true",
                 formatText("{} outputs, from across the {} split.",
                            formatCount(findings.points.size()),
                            data.getValidationName()),
                 chart.toHtml());
}

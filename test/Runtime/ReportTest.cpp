//===- ReportTest.cpp - Tests of report.html ------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"
#include "runtime/report/Html.h"
#include "runtime/report/Sections.h"

#include <numeric>

using namespace stan;
using namespace stan::test;

using Report = Training;

static constexpr const char *Hostile = R"(a"; */ <b>$(x))";
static constexpr const char *Escaped = "a&#34;; */ &#60;b&#62;$(x)";

static std::vector<int> cellsOf(const std::string &page) {
  std::vector<int> counts;
  for (size_t at = 0;
       (at = page.find("<td style='background", at)) != std::string::npos;) {
    at = page.find('>', at) + 1;
    counts.push_back(std::stoi("0" + page.substr(at, 9)));
  }
  return counts;
}

TEST_F(Report, MatrixAgreesWithTheMetrics) {
  for (const char *flags :
       {"--epochs 2", "--epochs 2 --resume", "--steps 15 --resume"}) {
    std::filesystem::remove(root / "run/report.html");
    ASSERT_EQ(run(flags).status, 0);
    std::vector<int> cells = cellsOf(get("run/report.html"));
    ASSERT_EQ(cells.size(), 9U) << flags;
    EXPECT_EQ(std::accumulate(cells.begin(), cells.end(), 0), 6);
    EXPECT_DOUBLE_EQ((cells[0] + cells[4] + cells[8]) / 6.0,
                     metric("val_accuracy").back());
  }
}

TEST_F(Report, CostsNoExtraValidation) {
  ASSERT_EQ(run("--epochs 2").status, 0);
  EXPECT_EQ(model.evaluated.size(), 4U);
}

TEST_F(Report, ShowsLayersAsTyped) {
  model.layerName = Hostile;
  ASSERT_EQ(run("--epochs 1 --lr 0").status, 0);
  std::string page = get("run/report.html");
  EXPECT_TRUE(contains(
      page,
      std::string("<td>image, ") + Escaped +
          "<small>image, fc</small><td class=n>30.0 µs<td class=n>75.0%"));
  EXPECT_TRUE(contains(page, std::string("<td>") + Escaped + "<td class=n>39"));
  EXPECT_TRUE(contains(page, "Worst mistakes"));
  EXPECT_FALSE(contains(page, Hostile));
  EXPECT_FALSE(contains(page, "nan"));
}

TEST_F(Report, DrawsAnImageWhoseChannelsAreLast) {
  constexpr size_t Height = 6, Width = 5;
  std::vector<unsigned char> pixels(Height * Width * 3);
  std::iota(pixels.begin(), pixels.end(), 0);
  RunPlan plan;
  plan.manifest = Manifest::parse(model.manifest());
  plan.data.storedShape = {Height, Width, 3};
  plan.data.inputsAreBytes = true;
  plan.data.validationCount = 1;
  const std::span<const std::byte> bytes = bytesOf(pixels);
  plan.data.inputs.assign(bytes.begin(), bytes.end());
  Session session(plan.manifest, Settings::resolve(plan.manifest, {}),
                  model.factory()({}));
  session.setData(plan.data);

  report::Findings findings;
  findings.mistakes.emplace_back();
  EXPECT_TRUE(contains(report::showMistakes(findings, plan, session),
                       report::toImageUrl(pixels, Width)));
}

TEST(Confusion, ShowsClassesAsTypedAndStaysSmall) {
  for (size_t classes : {3, 100, 1000, 100000}) {
    Dataset data;
    data.classNames = {Hostile, "dog"};
    report::Findings findings;
    for (size_t label = 0; label < classes; ++label)
      findings.confusion[{label, label}] = 5;
    findings.confusion[{1, 0}] = 7;
    std::string html = report::showConfusion(findings, data);
    EXPECT_TRUE(
        contains(html, std::string("<td>dog<td>") + Escaped + "<td class=n>7"));
    EXPECT_FALSE(contains(html, Hostile));
    EXPECT_LT(html.size(), 20000U);
  }
}

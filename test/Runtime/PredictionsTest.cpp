//===- PredictionsTest.cpp - Tests of predict's lines and files -----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

#include "runtime/Predictions.h"

#include <cmath>

using namespace stan;
using namespace stan::test;
using BinaryOutputs = TargetSpec::BinaryOutputs;

namespace {
class PredictionOutput : public Scratch {
protected:
  std::string formatCsv() const {
    predictions.saveCsv(root / "out.csv");
    return get("out.csv");
  }

  Predictions predictions{{0}, {1}, {TargetSpec::Kind::Labels, 1, {}}, {}, {}};
};
} // namespace

TEST_F(PredictionOutput, TextIsNeverAFormula) {
  for (auto [name, cell] : {std::pair("=1+1", "'=1+1"),
                            {"@SUM(A1)", "'@SUM(A1)"},
                            {"-1+1", "'-1+1"},
                            {"+cmd", "'+cmd"},
                            {" =1", "' =1"},
                            {"\t=1", "\"'\t=1\""},
                            {"--1", "'--1"},
                            {"=A(\"b\")", "\"'=A(\"\"b\"\")\""},
                            {"-1", "-1"},
                            {"+1", "+1"},
                            {"-2.5e-3", "-2.5e-3"},
                            {"-0,5", "\"-0,5\""},
                            {"+", "+"},
                            {"-", "-"},
                            {"a=b", "a=b"}}) {
    predictions.files = predictions.schema.classNames =
        predictions.texts = {name};
    const std::string csv = formatCsv();
    EXPECT_EQ(csv.substr(csv.find('\n') + 1),
              std::string(cell) + "," + cell + ",1.0000," + cell + "\n");
  }
}

TEST_F(PredictionOutput, ANameAddsNoColumnOrLine) {
  predictions.files = {"a\tb"};
  predictions.schema.classNames = {"c\n\033[2J"};
  EXPECT_EQ(predictions.formatLine(0), "a\\x09b\tc\\x0a\\x1b[2J\t1.0000");
}

TEST_F(PredictionOutput, OneBinaryOutputHasAClassAndItsProbability) {
  predictions.schema.classNames = {"no", "yes"};
  predictions.target = {
      TargetSpec::Kind::Values, 0, {1}, {}, BinaryOutputs::Logits};
  predictions.outputs = {std::log(3.0F), -std::log(9.0F)};
  EXPECT_EQ(predictions.formatLine(0), "0\tyes\t0.7500");
  EXPECT_EQ(predictions.formatLine(1), "1\tno\t0.9000");

  predictions.target.binary = BinaryOutputs::Probabilities;
  predictions.outputs = {0.25};
  EXPECT_EQ(formatCsv(),
            "sample,class,probability,output_0\n0,no,0.7500,0.25\n");
}

TEST_F(PredictionOutput, SeveralBinaryOutputsEachHaveAProbability) {
  predictions.target = {
      TargetSpec::Kind::Values, 0, {3}, {}, BinaryOutputs::Logits};
  predictions.shape = {3};
  predictions.outputs = {1, -1, 2};
  EXPECT_EQ(predictions.formatLine(0), "0\t0 2\t0.7311\t0.2689\t0.8808");
  EXPECT_EQ(formatCsv(),
            "sample,classes,probability_0,probability_1,probability_2,"
            "output_0,output_1,output_2\n0,0 2,0.7311,0.2689,0.8808,1,-1,2\n");
}

TEST_F(PredictionOutput, LogitsThatAddUpToOneAreNoProbabilities) {
  predictions.shape = {2};
  predictions.outputs = {0, 1};
  EXPECT_EQ(predictions.formatLine(0), "0\t1\t1.0000");
  predictions.target.hasClassLogits = true;
  EXPECT_EQ(predictions.formatLine(0), "0\t1\t0.7311");
}

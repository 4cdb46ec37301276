//===- CsvTest.cpp - Tables as people save them ---------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Loading.h"

using namespace stan;
using namespace stan::test;

namespace {
class Csv : public Loading {
protected:
  Csv() { options.label = "kind"; }

  /// Loads `text` as both splits.
  Dataset loadText(const std::string &text) {
    put("train.csv", text);
    put("val.csv", text);
    return load();
  }

  Floats inputsOf(const std::string &text) {
    Floats values = valuesOf<float>(loadText(text).inputs);
    values.resize(values.size() / 2);
    return values;
  }

  ::testing::AssertionResult refusesText(const std::string &text,
                                         const std::string &cause) {
    return isRefused([&] { loadText(text); }, cause);
  }
};
} // namespace

static std::string utf16(std::u16string_view text) {
  return raw(std::vector(text.begin(), text.end()));
}

TEST_F(Csv, TellsItsOwnShape) {
  put("table.csv", "a,kind,b,c\n1,x,2,3\n4,y,5,6\n");
  EXPECT_EQ(findSampleShape(root, options), Shape{3});
}

TEST_F(Csv, EverySpellingGivesTheSameData) {
  for (const std::string &text :
       Names{"a,kind,b\n1.5,é,-2\n3,d,1000\n",
             "\ufeffa,kind,b\r\n1.5,é,-2\r\n3,d,1e3",
             "a,kind,b\r1.5,\xe9,-2\r+3,d,1000\r\x1a",
             "sep=;\na;kind;b\n1,5;é;-2\n3;d;1.000\n",
             "a,kind,b\n\"1,5\",é,\u22122\n3,d,1\u00a0000\n",
             "\"a\",\"kind\",\"b\"\n\"1.5\",\"é\",\"-2\"\n3,d,\"1,000\"\n",
             "a | Kind | b\n1.5 | é | -2\n3 | d | 1'000\n",
             "# a kind b\n  1.5  é\t-2\n# a comment\n3 d 1000 \n",
             "Q4,2024\nkind\n,,\n\na,kind,b,\n\n1.5,é,-2,\n,,,\n3,d,1000,\n\n",
             ",a,kind,b\n0,1.5,é,-2\n1,3,d,1000\n",
             "\"a\" \"kind\" \"b\"\n\"1\" 1.5 \"é\" -2\n\"1.1\" 3 \"d\" 1000\n",
             "a\tkind\tb\nMazda RX4\t1.5\té\t-2\nFiat 128\t3\td\t1000\n",
             utf16(u"\ufeffa\tkind\tb\r\n1.5\té\t-2\r\n3\td\t1000\r\n"),
             utf16(u"a,kind,b\n1.5,é,-2\n3,d,1000\n"),
             gzip("a,kind,b\n1.5,é,-2\n3,d,1000\n")}) {
    SCOPED_TRACE(text);
    EXPECT_EQ(inputsOf(text), (Floats{1.5, -2, 3, 1000}));
    Dataset data = loadText(text);
    EXPECT_EQ(labelsOf(data), (Labels{1, 0, 1, 0}));
    EXPECT_EQ(data.classNames, (Names{"d", "é"}));
    EXPECT_EQ(data.featureNames, (Names{"a", "b"}));
  }
}

TEST_F(Csv, QuotedCellsKeepTheirText) {
  EXPECT_EQ(loadText("a,b,kind\n1,2,\"x, \"\"y\"\"\"\n3,4,\"two\r\nlines\"\n")
                .classNames,
            (Names{"two\nlines", "x, \"y\""}));
}

TEST_F(Csv, ColumnsByNumberNeedNoHeader) {
  options.label = "1";
  for (std::string top : {"", "A title\n", "kind,a,b\n"}) {
    EXPECT_EQ(inputsOf(top + "1,2,3\n0.0,4,5\n"), (Floats{2, 3, 4, 5}));
    EXPECT_EQ(labelsOf(load()), (Labels{1, 0, 1, 0}));
  }
  EXPECT_TRUE(refusesText("1,x,y\n0,4,5\n1,6,7\n", ":1: column 2 holds 'x'"));
  EXPECT_TRUE(refusesText("0,NaN,NaN\n0,4,5\n", ":1: column 2 holds 'NaN'"));
  EXPECT_TRUE(refusesText("0,1,2\n0,4,5\n", "could be a header or a sample"));
  options.label = "4";
  EXPECT_TRUE(refusesText("1,2,3\n", "has columns 1 to 3"));
  options.label = "kind";
  EXPECT_EQ(inputsOf("0,1,kind\n2,3,0\n"), (Floats{2, 3}));
}

TEST_F(Csv, AnAmbiguousMarkIsNeverGuessed) {
  std::string text = "a;b;kind\n1.234;2;0\n";
  EXPECT_TRUE(refusesText(text, "which could be 1.234 or 1234; add --decimal"));
  EXPECT_TRUE(refusesText("a,b,kind\n\"1,234\",2,0\n", "add --decimal"));
  EXPECT_TRUE(
      refusesText("a;b;kind\n1.5;2,5;0\n", "decimal mark is the point"));
  EXPECT_EQ(inputsOf("a, b, kind\n1.234, 2, 0\n"), (Floats{1.234F, 2}));
  EXPECT_EQ(inputsOf("a,b,kind\n1.234,2,0\n"), (Floats{1.234F, 2}));
  EXPECT_EQ(inputsOf(text + "0.125;2;0\n"), (Floats{1.234F, 2, 0.125, 2}));
  options.decimal = DecimalMark::Comma;
  EXPECT_EQ(inputsOf(text), (Floats{1234, 2}));
}

TEST_F(Csv, BadCellsAreRefusedByLineAndColumn) {
  for (const auto &[row, cause] :
       std::vector<std::pair<std::string, std::string>>{
           {"1,,0", "train.csv:5: column 2 ('b') is empty"},
           {"NaN,2,0", ":5: column 1 ('a') holds 'NaN'; fill it in"},
           {"1,inf,0", "holds 'inf', which is not a number"},
           {"1,1e39,0", "must be finite in fp32"},
           {"1,12%,0", "holds '12%'"},
           {"1,2", ":5: column 3 ('kind') has no label"},
           {"1,2,0,4", ":5: the row has 4 cells, but the table has 3"},
           {"1,2,2",
            "3 different labels ('0', '1' and '2'), but the model has 2"},
           {"1,2,0.5", "not a whole number"},
           {"1,2,l", "the label 'l', but other labels are numbers"},
           {"1,2,\"0", ":5: a quote opens here and never closes"}})
    EXPECT_TRUE(refusesText("a,b,kind\n1,2,0\n\n3,4,1\n" + row + "\n", cause));
  EXPECT_TRUE(
      refusesText("a,b,kind\n1,2,x\n1,2,y\n1,2,X\n", "spell each class"));
}

TEST_F(Csv, BadTablesAreRefusedByCause) {
  EXPECT_TRUE(refusesText("", "is empty"));
  EXPECT_TRUE(refusesText({"a,b,kind\n1,2,\0", 14}, ":2: a zero byte"));
  EXPECT_TRUE(refusesText("a,b,kind\n", "has no rows of numbers"));
  EXPECT_TRUE(refusesText("a,b,knd\n1,2,0\n", "did you mean 'knd'?"));
  EXPECT_TRUE(refusesText("kind,b,kind\n1,2,0\n", "both called 'kind'"));
  EXPECT_TRUE(refusesText("c,a,b,kind\n1,1,2,0\n",
                          "3 columns besides the label ('c', 'a' and 'b')"));
  options.label.clear();
  EXPECT_TRUE(refusesText("a,b,kind\n1,2,0\n", "--label must say which"));
}

TEST_F(Csv, ValuesForRegression) {
  target = {TargetSpec::Kind::Values, 0, {1}};
  EXPECT_EQ(valuesOf<float>(loadText("a;b;kind\n1;2;-0,5\n").targets),
            (Floats{-0.5, -0.5}));
  target.shape = {2};
  options.label = "v,1";
  EXPECT_EQ(valuesOf<float>(loadText("u,a,b,v\n7,1,2,8\n").targets),
            (Floats{8, 7, 8, 7}));
}

TEST_F(Csv, TheTestFileIsMatchedByNames) {
  put("train.csv", "a,b,kind\n1,2,x\n3,4,y\n");
  put("test.csv", "kind;b;a\ny;6;5\n");
  put("sample_submission.csv", "id,kind\n");
  EXPECT_EQ(valuesOf<float>(load().inputs), (Floats{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(labelsOf(load()), (Labels{0, 1, 1}));
  put("test.csv", "a,b,kind\n5,6,z\n");
  EXPECT_TRUE(refuses("the label 'z', but no training sample does"));
  put("test.csv", "a,b\n5,6\n");
  EXPECT_TRUE(load().isValidationHeldOut);
  EXPECT_TRUE(noted("test.csv', which has no column 'kind'"));
}

TEST_F(Training, LabelIsOnlyForTables) {
  EXPECT_TRUE(run("--label kind").is(2, "--label is for CSV files"));
  EXPECT_TRUE(run("--decimal dot").is(2, "must be point or comma"));
}

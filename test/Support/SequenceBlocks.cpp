//===- SequenceBlocks.cpp - Random sequence models ------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Support/NetWriter.h"
#include "test/Support/RandomNet.h"

using namespace mlir::stan::test::random;
using std::format;

Writer::Tokens Writer::addTokens(std::string_view op) {
  const Sizes shape = {dice.between(2, 4)};
  const int64_t count = dice.between(5, 7);
  Attributes attributes = {"shape = " + list(shape),
                           format("tokens = {}", count)};
  if (dice.oneIn(2))
    attributes.emplace_back(R"(split = "character")");
  if (op == "targets" && count % 2 == 0)
    attributes.emplace_back("padded = true");
  const Operand rows = emit(op, {}, shape, attributes);
  return {rows, emit("lengths", {rows}, {}), count};
}

Operand Writer::perStep(std::string_view op, const Operand &x, int64_t units) {
  Attributes attributes = {format("units = {}", units)};
  if (dice.oneIn(2))
    attributes.emplace_back("weight = {uniform = 0.75}");
  // Token 0 is past a row's length, so finite differences give its row 0 too.
  if (op == "embedding" && units % 2 == 1)
    attributes.emplace_back("padding_idx = 0");
  if (op == "linear" && dice.oneIn(3))
    attributes.emplace_back("bias = false");
  return emit(op, {x}, {x.shape[0], units}, attributes);
}

Operand Writer::recurrent(std::string_view op,
                          const std::vector<Operand> &operands, int64_t units,
                          bool mayLookAhead) {
  Attributes attributes = {format("units = {}", units)};
  if (mayLookAhead && dice.oneIn(2))
    attributes.emplace_back("reverse = true");
  for (const char *key : {"weight_ih", "weight_hh", "bias_ih", "bias_hh"})
    if (dice.oneIn(3))
      attributes.push_back(format("{} = {{uniform = 0.5}}", key));
  return emit(op, operands, {operands[0].shape[0], units}, attributes);
}

/// The queries have an even number of features.
Operand Writer::attend(const Operand &queries, const Operand &memory,
                       const Operand &lengths, bool isCausal) {
  Attributes attributes;
  if (isCausal)
    attributes.emplace_back("causal = true");
  for (const char *option : {"heads = 2", "scale = 1.5"})
    if (dice.oneIn(2))
      attributes.emplace_back(option);
  return emit("attention", {queries, memory, memory, lengths}, queries.shape,
              attributes);
}

std::string Writer::writeTranslator() {
  const Tokens source = addTokens("input");
  const Tokens target = addTokens("targets");
  const char *cell = dice.pick({"lstm", "gru"});
  const int64_t units = dice.pick({2, 4});

  const Operand vectors = perStep("embedding", source.rows, dice.between(2, 3));
  const Operand memory =
      recurrent(cell, {vectors, source.lengths}, units, /*mayLookAhead=*/true);

  const Operand shown = apply("previous", target.rows);
  std::vector<Operand> operands = {
      perStep("embedding", shown, dice.between(2, 3)), target.lengths};
  operands.push_back(emit("last_hidden", {memory}, {units}));
  if (cell == std::string_view("lstm"))
    operands.push_back(emit("last_cell", {memory}, {units}));
  Operand x = recurrent(cell, operands, units, /*mayLookAhead=*/false);
  if (dice.oneIn(2))
    x = attend(x, x, target.lengths, /*isCausal=*/true);
  if (!dice.oneIn(3))
    x = attend(x, memory, source.lengths, /*isCausal=*/false);

  x = perStep("linear", x, target.count);
  const Operand loss = emit("sequence_cross_entropy", {x, target.rows}, {});
  return format("stan.model \"random\" {{\n"
                "  stan.recipe {{batch_size = {}}}\n"
                "{}  stan.output {}, {}\n}}\n",
                dice.between(1, 4), body, x.name, loss.name);
}

std::string mlir::stan::test::writeRandomTranslator(uint64_t seed) {
  return Writer(seed).writeTranslator();
}

//===- Manifest.cpp - Describes a program to the runtime ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Manifest.h"
#include "LayerUsage.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/JSON.h"

#include <fmt/format.h>

using namespace mlir;
using namespace mlir::stan;

static constexpr int ManifestVersion = 1;

static std::string quote(StringRef text) {
  std::string quoted;
  llvm::raw_string_ostream(quoted) << llvm::json::Value(
      llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text));
  return quoted;
}

static std::string toJson(Attribute attribute);

static std::string toJson(NamedAttribute entry) {
  return quote(entry.getName()) + ": " + toJson(entry.getValue());
}

template <class Range>
static std::string joinJson(const Range &elements, StringRef separator) {
  return llvm::join(
      llvm::map_range(elements, [](auto element) { return toJson(element); }),
      separator);
}

static std::string toJson(Attribute attribute) {
  return TypeSwitch<Attribute, std::string>(attribute)
      .Case([](BoolAttr flag) { return flag.getValue() ? "true" : "false"; })
      .Case([](IntegerAttr integer) {
        return std::to_string(integer.getValue().getSExtValue());
      })
      .Case([](FloatAttr real) {
        return fmt::format("{}", real.getValueAsDouble());
      })
      .Case([](StringAttr text) { return quote(text); })
      .Case([](ArrayAttr list) { return "[" + joinJson(list, ", ") + "]"; })
      .Case([](DictionaryAttr entries) {
        return "{" + joinJson(entries, ", ") + "}";
      })
      .Default([](Attribute) { return "null"; });
}

static DictionaryAttr describe(stank::BufferOp buffer) {
  Builder b(buffer.getContext());
  NamedAttrList entry(buffer.getDetailsAttr());
  entry.set("name", buffer.getTitleAttr());
  entry.set("offset", buffer.getOffsetAttr());
  const stank::Space space = buffer.getType().getSpace();
  if (space == stank::Space::Entries)
    entry.set("bits",
              b.getI64IntegerAttr(
                  buffer.getType().getElementType().getIntOrFloatBitWidth()));
  if (space != stank::Space::Feed) {
    const stank::DomainAttr domain = buffer.getType().getDomain();
    SmallVector<int64_t> strides;
    for (const int64_t dim : llvm::seq(std::ssize(domain.getShape())))
      strides.push_back(domain.getStride(dim));
    entry.set("shape", b.getI64ArrayAttr(domain.getShape()));
    entry.set("strides", b.getI64ArrayAttr(strides));
  }
  return b.getDictionaryAttr(entry);
}

std::string stan::printManifest(stank::ProgramOp program) {
  Builder b(program.getContext());
  const TargetAttr target = program.getTarget();
  SmallVector<NamedAttribute> entries = {
      {"version", b.getI64IntegerAttr(ManifestVersion)},
      {"name", program.getTitleAttr()},
      {"device", b.getStringAttr(stringifyBackend(target.getBackend()))},
      {"precision", b.getStringAttr(stringifyPrecision(target.getPrecision()))},
      {"batch_size", program.getBatchSizeAttr()}};
  if (const ShardingAttr sharding = program.getShardingAttr())
    entries.emplace_back(
        "sharding",
        b.getDictionaryAttr(
            {{"scheme", b.getStringAttr(stringifyScheme(sharding.getScheme()))},
             {"ranks", b.getI64IntegerAttr(sharding.getRanks())},
             {"batch_size", b.getI64IntegerAttr(sharding.getBatchSize())}}));
  llvm::append_range(entries, program.getDetails());
  llvm::append_range(entries, program.getSizesAttr());

  auto list = [&](stank::Space space) {
    SmallVector<Attribute> described;
    for (stank::BufferOp buffer : program.getOps<stank::BufferOp>())
      if (buffer.getDetails() && buffer.getType().getSpace() == space)
        described.push_back(describe(buffer));
    return joinJson(described, ",\n    ");
  };

  return fmt::format("{{\n  {},\n  \"variables\": [\n    {}],\n"
                     "  \"feeds\": [\n    {}],\n  \"entries\": [\n    {}],\n"
                     "  \"launches\": [\n    {}],\n"
                     "  \"layers\": [\n    {}]\n}}\n",
                     joinJson(entries, ",\n  "), list(stank::Space::State),
                     list(stank::Space::Feed), list(stank::Space::Entries),
                     joinJson(describeLaunches(program), ",\n    "),
                     joinJson(describeLayers(program), ",\n    "));
}

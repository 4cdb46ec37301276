//===- CompileOptions.cpp - What the generated code depends on ------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler.h"
#include "runtime/Options.h"
#include "runtime/Text.h"

using namespace stan;

std::vector<std::string> stan::memoizeNames() {
  return {"off",  "auto",    "exact", "samples", "last",
          "lite", "counter", "corr",  "random"};
}

void CompileOptions::include(const TrainOptions &training) {
  const Recipe &flags = training.overrides;
  clipsGradients = flags.contains("clip_norm");
  if (flags.contains("l1_decay"))
    settings.emplace_back("l1_decay");
  for (const auto &[setting, value] : training.layerSettings)
    settings.push_back(setting);
  if (auto count = flags.find("meprop"); count != flags.end())
    meprop = static_cast<int64_t>(std::get<double>(count->second));
}

void CompileOptions::checkUsage() const {
  const bool strayLayers = !memoLayers.empty();
  if (!guardsLayers() && (strayLayers || memoLowering != "auto"))
    fail<UsageError>("{} needs --memoize with a guard on layers, such as last",
                     strayLayers ? "--memo-layers" : "--memo-lowering");
  if (autotunes && algorithm != "auto")
    fail<UsageError>("--autotune contradicts --algorithm {}", algorithm);
  if (autotunes && (ranks > 0 || spreadsTrials))
    fail<UsageError>("--autotune works on one device, and not on ranks");
  if (trials > 1 && ranks > 0)
    fail<UsageError>("--pack contradicts --ranks, which share one run");
  if (!parallel.empty() && ranks == 0)
    fail<UsageError>("--parallel needs --ranks");
  if (algorithm == "library" && !libraries)
    fail<UsageError>("--algorithm library contradicts --no-libraries");
}

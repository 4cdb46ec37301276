//===- CacheFolder.cpp - Where STAN keeps what it can make again ----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/CacheFolder.h"

#include <cstdlib>
#include <utility>

std::optional<stan::Path> stan::findCacheFolder() {
  const std::pair<const char *, const char *> places[] = {
      {"STAN_CACHE_DIR", ""},
      {"XDG_CACHE_HOME", "stan"},
      {"HOME", ".cache/stan"}};
  for (auto [variable, below] : places)
    if (const char *base = std::getenv(variable); base && *base)
      return std::filesystem::absolute(Path(base) / below);
  return std::nullopt;
}

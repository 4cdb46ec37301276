//===- Recipe.h - Settings that a flag or a model can give ------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_RECIPE_H
#define STAN_RUNTIME_RECIPE_H

#include "runtime/abi/RecipeSchema.h"

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace stan {

/// Values by the name of their flag, with '_' for '-'.
using Recipe = std::map<std::string, RecipeValue, std::less<>>;

/// The value of a flag's text, if it is one that `key` accepts.
std::optional<RecipeValue> parseRecipeValue(const RecipeKey &key,
                                            std::string_view text);

/// As it would be typed after a flag.
std::string formatValue(const RecipeValue &value);

} // namespace stan

#endif // STAN_RUNTIME_RECIPE_H

//===- Recipe.cpp - Checks a recipe against the schema --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/abi/RecipeSchema.h"
#include "stan/Dialect/Stan/Ops.h"

// The schema is in `::stan`, so a using-directive for `mlir` would make the
// name `stan` ambiguous.
namespace mlir::stan {

ArrayRef<StringRef> getOptimizerNames() {
  static const auto names = llvm::map_to_vector(
      ::stan::Optimizers, [](const ::stan::OptimizerDefaults &optimizer) {
        return StringRef(optimizer.name);
      });
  return names;
}

/// Absent if the attribute's type does not suit `key`.
static std::optional<::stan::RecipeValue>
convertToRecipeValue(const ::stan::RecipeKey &key, Attribute attribute) {
  if (auto flag = dyn_cast<BoolAttr>(attribute); flag && key.isBoolean())
    return flag.getValue() ? 1.0 : 0.0;
  if (auto word = dyn_cast<StringAttr>(attribute))
    return word.str();
  if (auto list = dyn_cast<ArrayAttr>(attribute);
      list && llvm::all_of(list, isNumber)) {
    const auto numbers = llvm::map_to_vector(list, toNumber);
    return std::vector<double>(numbers.begin(), numbers.end());
  }
  if (key.isInteger() ? isIndex(attribute) : isNumber(attribute))
    return toNumber(attribute);
  return std::nullopt;
}

LogicalResult RecipeOp::verify() {
  for (const NamedAttribute entry : (*this)->getAttrs()) {
    const StringRef name = entry.getName();
    const ::stan::RecipeKey *key = ::stan::findRecipeKey(name);
    if (!key)
      return mlir::emitError(getLoc())
             << "a recipe has no '" << name << "'"
             << suggest(name, llvm::to_vector_of<StringRef>(
                                  ::stan::listRecipeKeyNames()));
    const auto value = convertToRecipeValue(*key, entry.getValue());
    if (!value || !key->accepts(*value))
      return mlir::emitError(getLoc())
             << "the recipe's '" << name << "' must be " << key->requirement()
             << ", but is " << entry.getValue();
  }
  if ((*this)->hasAttr("epochs") && (*this)->hasAttr("steps"))
    return mlir::emitError(getLoc(), "a recipe takes 'epochs' or 'steps', "
                                     "not both");
  return success();
}

Attribute getRecipeEntry(ModelOp model, StringRef key) {
  auto recipes = model.getOps<RecipeOp>();
  return recipes.empty() ? Attribute() : (*recipes.begin())->getAttr(key);
}

} // namespace mlir::stan

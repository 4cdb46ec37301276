//===- Solver.cpp - A solver as a recipe ----------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver.h"

#include "LayerRules.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::caffe;

namespace {
class RecipeWriter {
public:
  RecipeWriter(RecipeOp recipe, const Solver &solver)
      : b(recipe.getContext()), recipe(recipe), solver(solver) {}

  LogicalResult write(int64_t batchSize);

private:
  /// Checks each entry as it is added, so that an error points at its field.
  void set(StringRef key, StringRef field, Attribute value);
  void setNumber(StringRef key, StringRef field, float value) {
    set(key, field, b.getF64FloatAttr(widen(value)));
  }
  void setCount(StringRef key, StringRef field, int64_t value) {
    set(key, field, b.getI64IntegerAttr(value));
  }
  InFlightDiagnostic emitError(StringRef field) {
    return solver.place.at(field).emitError();
  }

  LogicalResult writeOptimizer();
  LogicalResult writeDecay();
  LogicalResult writeSchedule();
  LogicalResult writeMilestones();
  void explainIterSize(int64_t batchSize);

  Builder b;
  RecipeOp recipe;
  const Solver &solver;
  bool isValid = true;
};
} // namespace

void RecipeWriter::set(StringRef key, StringRef field, Attribute value) {
  recipe->setAttr(key, value);
  recipe->setLoc(solver.place.at(field).getLoc());
  isValid = isValid && succeeded(recipe.verify());
  recipe->setLoc(solver.place.getLoc());
}

LogicalResult RecipeWriter::writeOptimizer() {
  // In the order of SolverType.
  static constexpr StringRef Types[] = {"SGD",     "Nesterov", "AdaGrad",
                                        "RMSProp", "AdaDelta", "Adam"};
  if (solver->has_type() && solver->has_solver_type())
    return emitError("solver_type")
           << "a solver takes 'type' or the older 'solver_type', not both";
  const StringRef type = solver->has_solver_type()
                             ? Types[solver->solver_type()]
                             : StringRef(solver->type());
  if (!llvm::is_contained(Types, type))
    return emitError("type") << "there is no solver type '" << type << "'"
                             << suggest(type, Types);
  set("optimizer", "type", b.getStringAttr("caffe-" + type.lower()));

  if (type == "SGD" || type == "Nesterov") {
    setNumber("momentum", "momentum", solver->momentum());
    return success();
  }
  setNumber("epsilon", "delta", solver->delta());
  if (type == "Adam") {
    setNumber("beta1", "momentum", solver->momentum());
    setNumber("beta2", "momentum2", solver->momentum2());
  } else if (type == "AdaDelta") {
    setNumber("beta2", "momentum", solver->momentum());
  } else if (solver->momentum() != 0) {
    return emitError("momentum") << type << " takes no momentum";
  } else if (type == "RMSProp") {
    setNumber("beta2", "rms_decay", solver->rms_decay());
  }
  return success();
}

LogicalResult RecipeWriter::writeDecay() {
  const StringRef type = solver->regularization_type();
  if (type != "L1" && type != "L2")
    return emitError("regularization_type")
           << R"('regularization_type' must be "L1" or "L2", but is ")" << type
           << "\"";
  setNumber(type == "L1" ? "l1_decay" : "weight_decay", "weight_decay",
            solver->weight_decay());
  return success();
}

LogicalResult RecipeWriter::writeMilestones() {
  const auto steps = llvm::to_vector_of<int64_t>(solver->stepvalue());
  if (std::ranges::adjacent_find(steps, std::greater_equal()) != steps.end())
    return emitError("stepvalue")
           << "each 'stepvalue' must be greater than the one before";
  set("lr_milestones", "stepvalue", b.getI64ArrayAttr(steps));
  return success();
}

LogicalResult RecipeWriter::writeSchedule() {
  static constexpr StringRef Policies[] = {"fixed",     "step", "exp",    "inv",
                                           "multistep", "poly", "sigmoid"};
  StringRef policy = solver->lr_policy();
  if (!solver->has_base_lr() || !solver->has_lr_policy())
    return solver.place.emitError()
           << "a solver needs a 'base_lr' and an 'lr_policy'";
  if (!llvm::is_contained(Policies, policy))
    return emitError("lr_policy") << "there is no rate policy '" << policy
                                  << "'" << suggest(policy, Policies);
  if (policy == "fixed" ||
      (policy == "multistep" && solver->stepvalue().empty()))
    policy = "constant";
  setNumber("lr", "base_lr", solver->base_lr());
  set("schedule", "lr_policy", b.getStringAttr(policy));

  if (policy == "exp" && solver->gamma() == 0)
    return emitError("lr_policy") << "this policy needs a positive 'gamma'";
  if (policy != "constant" && policy != "poly")
    setNumber("lr_gamma", "gamma", solver->gamma());
  if (policy == "inv" || policy == "poly")
    setNumber("lr_power", "power", solver->power());
  if (policy == "step" || policy == "sigmoid") {
    if (solver->stepsize() < 1)
      return emitError("lr_policy")
             << "this policy needs a positive 'stepsize'";
    setCount("lr_step", "stepsize", solver->stepsize());
  }
  return policy == "multistep" ? writeMilestones() : success();
}

void RecipeWriter::explainIterSize(int64_t batchSize) {
  const Location location = solver.place.at("iter_size").getLoc();
  const bool mixesSamples =
      llvm::any_of(recipe->getBlock()->getOps<BatchNormOp>(),
                   [](BatchNormOp op) { return !op.getUseRunning(); });
  (mixesSamples ? emitWarning(location) : emitRemark(location))
      << "a step takes one batch of " << solver->iter_size() * batchSize
      << " in place of " << solver->iter_size() << " of " << batchSize
      << (mixesSamples ? ", so BatchNorm's statistics cover more samples than "
                         "in Caffe"
                       : ", which gives the same update");
}

LogicalResult RecipeWriter::write(int64_t batchSize) {
  const int64_t passes = solver->iter_size();
  if (passes < 1)
    return emitError("iter_size") << "'iter_size' must be positive";
  setCount("batch_size", "iter_size", passes * batchSize);
  if (solver->has_max_iter())
    setCount("steps", "max_iter", solver->max_iter());
  if (solver->random_seed() >= 0)
    setCount("seed", "random_seed", solver->random_seed());
  // Caffe clips the sum of the passes' gradients, and then takes their mean.
  if (solver->clip_gradients() >= 0)
    set("clip_norm", "clip_gradients",
        b.getF64FloatAttr(widen(solver->clip_gradients()) /
                          static_cast<double>(passes)));
  if (failed(writeOptimizer()) || failed(writeDecay()) ||
      failed(writeSchedule()) || !isValid)
    return failure();
  if (passes > 1)
    explainIterSize(batchSize);
  return success();
}

LogicalResult caffe::addRecipe(ModelOp model, const Solver *solver,
                               const Layer &input) {
  // A deployed net's batch was not chosen for training.
  if (!solver && input->type() == "Input")
    return success();
  auto builder = OpBuilder::atBlockBegin(model.getBody());
  auto recipe = RecipeOp::create(builder, input.place.getLoc());
  const int64_t batchSize = getBatchSize(input);
  if (solver)
    return RecipeWriter(recipe, *solver).write(batchSize);
  recipe->setAttr("batch_size", builder.getI64IntegerAttr(batchSize));
  return success();
}

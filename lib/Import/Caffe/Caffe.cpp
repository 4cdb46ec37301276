//===- Caffe.cpp - Imports a net, or a solver with its net ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Caffe.h"

#include "Blobs.h"
#include "Files.h"
#include "NetBuilder.h"
#include "Screen.h"
#include "Solver.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"

#include <deque>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::caffe;

namespace {
class Importer {
public:
  Importer(llvm::SourceMgr &sources, const ImportOptions &options,
           MLIRContext &context)
      : sources(sources), options(options), context(context) {}

  FailureOr<ImportedModel> run();

private:
  Prototxt &open(unsigned buffer) {
    return files.emplace_back(*sources.getMemoryBuffer(buffer), context);
  }
  FailureOr<NetDefinition> readNet(Prototxt &file);
  FailureOr<NetDefinition> readNet(StringRef name, const Place &mention);
  FailureOr<NetDefinition> readTrainingNet(const Solver &solver);
  FailureOr<ImportedModel> importSolver(Prototxt &file);
  FailureOr<ImportedModel> build(Net training, const Net &test,
                                 const Solver *solver);

  llvm::SourceMgr &sources;
  const ImportOptions &options;
  MLIRContext &context;
  std::deque<Prototxt> files;
  UnsupportedList unsupported;
};
} // namespace

FailureOr<NetDefinition> Importer::readNet(Prototxt &file) {
  proto::NetParameter net;
  const FailureOr<Place> place = file.parse(net);
  if (failed(place))
    return failure();
  FailureOr<NetDefinition> definition = NetDefinition::read(net, *place);
  screen(place->takeUnknownFields(), "net", unsupported);
  return definition;
}

FailureOr<NetDefinition> Importer::readNet(StringRef name,
                                           const Place &mention) {
  const FailureOr<std::string> path = requireFile(name, mention);
  if (failed(path))
    return failure();
  const FailureOr<unsigned> buffer = addTextFile(*path, sources, context);
  if (failed(buffer))
    return failure();
  return readNet(open(*buffer));
}

FailureOr<NetDefinition> Importer::readTrainingNet(const Solver &solver) {
  const Place &place = solver.place;
  if (llvm::count(ArrayRef{solver->has_net(), solver->has_train_net(),
                           solver->has_net_param(),
                           solver->has_train_net_param()},
                  true) != 1)
    return place.emitError()
           << "a solver needs exactly one of 'net', "
              "'train_net', 'net_param' and 'train_net_param'";
  if (solver->has_net())
    return readNet(solver->net(), place.at("net"));
  if (solver->has_train_net())
    return readNet(solver->train_net(), place.at("train_net"));
  if (solver->has_net_param())
    return NetDefinition::read(solver->net_param(), place.at("net_param"));
  return NetDefinition::read(solver->train_net_param(),
                             place.at("train_net_param"));
}

FailureOr<ImportedModel> Importer::importSolver(Prototxt &file) {
  Solver solver;
  const FailureOr<Place> place = file.parse(solver.fields);
  if (failed(place))
    return failure();
  solver.place = *place;

  const FailureOr<NetDefinition> net = readTrainingNet(solver);
  if (failed(net))
    return failure();
  // In Caffe's order, so that this is the net of the first `test_state`.
  SmallVector<FailureOr<NetDefinition>, 0> testNets;
  for (int i = 0; i < solver->test_net_param_size(); ++i)
    testNets.push_back(NetDefinition::read(solver->test_net_param(i),
                                           place->at("test_net_param", i)));
  if (!solver->test_net().empty())
    testNets.push_back(readNet(solver->test_net(0), place->at("test_net")));
  if (llvm::any_of(testNets, [](const auto &test) { return failed(test); }))
    return failure();
  screen(place->takeUnknownFields(), "solver", unsupported);

  Net training = net->select(proto::TRAIN, solver->train_state());
  if (training.phase != proto::TRAIN)
    unsupported.add("training in the TEST phase", "net",
                    training.place.at("state").getLoc());
  const NetDefinition &test = testNets.empty() ? *net : *testNets.front();
  const proto::NetState testState =
      solver->test_state().empty() ? proto::NetState() : solver->test_state(0);
  return build(std::move(training), test.select(proto::TEST, testState),
               &solver);
}

/// Each entry of `weights` is a list of files, and later files win.
static LogicalResult addSolverWeights(const Solver &solver, Weights &weights,
                                      ModuleOp module) {
  for (int i = 0; i < solver->weights_size(); ++i) {
    for (const StringRef name : llvm::split(solver->weights(i), ',')) {
      const FailureOr<std::string> path =
          requireFile(name.trim(), solver.place.at("weights", i));
      if (failed(path))
        return failure();
      FailureOr<Weights> given = readWeightsFile(*path, module);
      if (failed(given))
        return failure();
      given->merge(weights);
      weights = std::move(*given);
    }
  }
  return success();
}

/// Caffe's default filler is 0. A last layer can learn from there, but the
/// units of a hidden one get equal gradients, or none.
static std::vector<std::string>
findUninitializedLayers(const Net &net, ModelOp model, const Weights &weights) {
  llvm::StringSet<> unfilled;
  for (const Layer &layer : net.layers)
    if (!layer->convolution_param().has_weight_filler() &&
        !layer->inner_product_param().has_weight_filler() &&
        !weights.contains(layer->name() + ".weight"))
      unfilled.insert(layer->name());

  std::vector<std::string> names;
  DenseSet<Operation *> hidden;
  for (Operation &op : llvm::reverse(*model.getBody())) {
    const bool isProduct = isa<ConvOp, ConvTransposeOp, DenseOp>(op);
    const bool isHidden = hidden.contains(&op);
    // A shared weight is an operand, and is named after its first layer.
    const bool ownsWeight =
        isProduct && (op.getNumOperands() == 1 ||
                      getLayerName(op.getOperand(1).getDefiningOp()) ==
                          (getLayerName(&op) + ".weight").str());
    if (isHidden && ownsWeight && unfilled.contains(getLayerName(&op)))
      names.emplace_back(getLayerName(&op));
    if (isProduct || isHidden)
      for (const Value operand : op.getOperands())
        hidden.insert(operand.getDefiningOp());
  }
  std::ranges::reverse(names);
  return names;
}

FailureOr<ImportedModel> Importer::build(Net training, const Net &test,
                                         const Solver *solver) {
  screen(training, unsupported);
  mergeTestNet(training, test, unsupported);
  const FileLineColLoc location = training.place.getLoc();
  if (failed(unsupported.report(location.getFilename(), context)))
    return failure();

  ImportedModel imported{ModuleOp::create(location), {}};
  auto builder = OpBuilder::atBlockEnd(imported.module->getBody());
  const StringRef title = training.name.empty()
                              ? llvm::sys::path::stem(location.getFilename())
                              : training.name;
  auto model = ModelOp::create(
      builder, location, TypeRange(), ValueRange(),
      builder.getNamedAttr("title", builder.getStringAttr(title)));
  model.getRegion().emplaceBlock();

  NetBuilder net(model, options, imported.weights);
  if (failed(net.build(training)))
    return failure();
  for (const Layer &layer : training.layers)
    if (failed(addBlobs(layer.fields, layer->blobs(), imported.weights,
                        [&] { return layer.emitError("blobs"); })))
      return failure();
  if (failed(addRecipe(model, solver, net.getInputLayer())) ||
      failed(verify(*imported.module)) ||
      (solver &&
       failed(addSolverWeights(*solver, imported.weights, *imported.module))))
    return failure();
  imported.uninitializedLayers =
      findUninitializedLayers(training, model, imported.weights);
  return imported;
}

FailureOr<ImportedModel> Importer::run() {
  Prototxt &file = open(sources.getMainFileID());
  if (file.isSolver())
    return importSolver(file);
  const FailureOr<NetDefinition> net = readNet(file);
  if (failed(net))
    return failure();
  auto inPhase = [&](proto::Phase phase) {
    proto::NetState state;
    state.set_phase(phase);
    return net->select(phase, state);
  };
  return build(inPhase(proto::TRAIN), inPhase(proto::TEST), nullptr);
}

FailureOr<ImportedModel> caffe::importModel(llvm::SourceMgr &sources,
                                            const ImportOptions &options,
                                            MLIRContext &context) {
  return Importer(sources, options, context).run();
}

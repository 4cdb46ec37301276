//===- Printer.cpp - Prints a program as CUDA or C++ ----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The two differ only in the header that they include.
//
//===----------------------------------------------------------------------===//

#include "stan/CodeGen/Printer.h"

#include "LaunchPrinter.h"
#include "Manifest.h"
#include "ScalarPrinter.h"
#include "stan/Dialect/Stan/Ops.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

#include <fmt/ranges.h>

#include <map>

using namespace mlir;
using namespace mlir::stan;
using stank::BufferOp;
using stank::DomainAttr;

/// The runtime's names are the keywords in upper camel case.
static std::string camelCase(StringRef keyword) {
  return llvm::convertToCamelFromSnakeCase(keyword, /*capitalizeFirst=*/true);
}

static std::string dims(ArrayRef<int64_t> sizes) {
  return fmt::format("Dims<{}>", fmt::join(sizes, ", "));
}

static std::string elementName(Type type) {
  if (isa<FloatType>(type))
    return type.isBF16() ? "BF16" : "float";
  const unsigned width = type.getIntOrFloatBitWidth();
  return width < 8 ? fmt::format("Bits<{}>", width)
                   : fmt::format("int{}_t", width);
}

static std::string windowType(WindowAttr window) {
  if (!window)
    return "NoWindow";
  return fmt::format("Window<{}, {}, {}, {}, {}>", dims(window.getKernel()),
                     dims(window.getStride()), dims(window.getDilation()),
                     dims(window.getBefore()), window.getGroups());
}

static std::string algorithmType(AlgorithmAttr algorithm) {
  const ArrayRef<int64_t> tiles = algorithm.getTiles();
  if (algorithm.getMethod() == Method::Tiled)
    return fmt::format("Tiled<{}, {}, {}>", dims(tiles.take_front(3)),
                       dims(tiles.slice(3, 2)), tiles.back());
  if (algorithm.getMethod() == Method::Wgmma)
    return fmt::format("Wgmma<{}, {}>", dims(tiles.drop_back()), tiles.back());
  if (algorithm.getMethod() == Method::Winograd)
    return fmt::format("Winograd<{}>", tiles.front());
  const std::string name =
      algorithm.getMethod() == Method::Cublas
          ? "CublasLt"
          : camelCase(stringifyMethod(algorithm.getMethod()));
  if (algorithm.isLibrary() && !tiles.empty())
    return fmt::format("{}, {}", name, tiles.front());
  return tiles.empty() ? name : fmt::format("{}<{}>", name, dims(tiles));
}

static std::string recurrenceType(stank::RecurrenceOp op) {
  return fmt::format("Recurrence<{}, Flow::{}, Time::{}, {}>",
                     camelCase(stringifyCell(op.getCell())),
                     op.getGradient() ? "Gradient" : "Forward",
                     op.getReverse() ? "Falling" : "Rising",
                     algorithmType(op.getAlgorithm()));
}

/// What runtime/kernel/Recurrence.h calls each operand.
static SmallVector<StringRef> listRoles(stank::RecurrenceOp op) {
  SmallVector<StringRef> roles = {"Weights", "Lengths", "FirstHidden",
                                  "FirstCarry", "Inputs"};
  if (op.getGradient())
    roles.append({"Carries", "OutputGradients", "Hidden", "Carry", "Sums"});
  else
    roles.append({"Hidden", "Carry", "Outputs", "Sums", "Carries", "Previous"});
  roles.truncate(op.getReads().size() + op.getWrites().size());
  roles.append({"Operand", "Dots"});
  return roles;
}

static std::string getNamespace(StringRef name) {
  return name.empty() ? "model" : "model_" + name.str();
}

namespace {
class ProgramPrinter {
public:
  explicit ProgramPrinter(stank::ProgramOp program)
      : program(program), target(program.getTarget()) {}

  FailureOr<GeneratedProgram> print(StringRef name);

private:
  std::string domainType(DomainAttr domain) const;
  void printBuffers(ArrayRef<BufferOp> declared);
  template <class Op>
  std::string productType(StringRef base, Op op, const std::string &result);
  std::string reduceType(stank::ReduceOp op) const;
  LogicalResult printStage(Operation *stage, const std::string &name);
  LogicalResult printStep(stank::StepOp step);

  stank::ProgramOp program;
  TargetAttr target;
  SourceWriter out;
  Outline outline;
  BufferNames buffers;
};
} // namespace

std::string ProgramPrinter::domainType(DomainAttr domain) const {
  std::string type = "Domain<" + dims(domain.getShape());
  if (domain.hasLanes()) {
    type += fmt::format(", {}", domain.getLanes());
    const int64_t slack =
        domain.getPitch() - domain.getShape()[domain.getLanes()];
    if (slack >= target.getLanePadding() ||
        domain.getPitch() % target.getLanePadding() != 0)
      type += fmt::format(", {}", domain.getPitch());
  }
  return type + ">";
}

void ProgramPrinter::printBuffers(ArrayRef<BufferOp> declared) {
  std::map<stank::Space, SmallVector<BufferOp>> bySpace;
  for (BufferOp buffer : declared)
    bySpace[buffer.getType().getSpace()].push_back(buffer);
  for (const auto &[space, members] : bySpace) {
    const std::string scope = stank::stringifySpace(space).str();
    NameScope names;
    out.line("namespace {} {{", scope);
    for (BufferOp buffer : members) {
      const std::string name = names.variable(buffer.getTitle());
      buffers[buffer] = fmt::format("{}::{}", scope, name);
      out.line("using {} = Buffer<{}, Space::{}, {}, {}>;", name,
               elementName(buffer.getType().getElementType()), camelCase(scope),
               buffer.getOffsetAttr().getInt(),
               domainType(buffer.getType().getDomain()));
    }
    out.line("}} // namespace {}", scope);
    out.blank();
  }
}

template <class Op>
std::string ProgramPrinter::productType(StringRef base, Op op,
                                        const std::string &result) {
  return fmt::format("{}<Role::{}, {}, {}, {}, {}, {}>", base.str(),
                     camelCase(stringifyProductRole(op.getRole())),
                     buffers.at(op.getLhs()), buffers.at(op.getRhs()), result,
                     windowType(op.getWindowAttr()),
                     algorithmType(op.getAlgorithm()));
}

std::string ProgramPrinter::reduceType(stank::ReduceOp op) const {
  const std::string domains =
      domainType(op.getDomain()) + ", " + domainType(op.getReduced());
  if (!op.getSkip().empty())
    return fmt::format("SkippingSum<{}>", domains);
  if (!op.getRow().empty())
    return fmt::format("RowSums<{}>", domains);
  return fmt::format("Reduce<{}, {}, {}>",
                     op.getRank().empty()
                         ? camelCase(stringifyCombiner(op.getCombiner()))
                         : "KthLargest",
                     domains, op.getTeam());
}

LogicalResult ProgramPrinter::printStage(Operation *stage,
                                         const std::string &name) {
  if (auto summary = stage->getAttrOfType<StringAttr>("summary"))
    out.comment(summary);
  LogicalResult status = success();
  auto derive = [&](const std::string &base) {
    out.open(fmt::format("struct {} : {}", name, base));
  };
  auto define = [&](StringRef function, Region &region,
                    ArrayRef<DomainAttr> domains) {
    if (!region.empty() &&
        failed(printScalarFunction(out, function, region, domains, buffers)))
      status = failure();
  };
  const DomainAttr tallied = stank::getTallyDomain(stage);
  TypeSwitch<Operation *>(stage)
      .Case([&](stank::MapOp op) {
        const std::string domain = domainType(op.getDomain());
        derive(tallied ? fmt::format("TallyingMap<{}, {}>", domain,
                                     tallied.getShape()[0])
                       : fmt::format("{}Map<{}>",
                                     op.getIdle().empty() ? "" : "Occasional",
                                     domain));
        define("isIdle", op.getIdle(), {});
        define("body", op.getRegion(), op.getDomain());
      })
      .Case([&](stank::ReduceOp op) {
        derive(reduceType(op));
        define("skip", op.getSkip(), op.getDomain());
        define("rank", op.getRank(), op.getDomain());
        define("row", op.getRow(), op.getReduced());
        define("term", op.getTerm(), {op.getDomain(), op.getReduced()});
        define("epilogue", op.getEpilogue(), op.getDomain());
      })
      .Case([&](stank::ProductOp op) {
        derive(productType("Product", op, domainType(op.getDomain())));
        if (!op.getSkip().empty())
          out.line("static constexpr bool Skips = true;");
        define("skip", op.getSkip(), op.getDomain());
        define("epilogue", op.getEpilogue(), op.getDomain());
      })
      .Case([&](stank::CallOp op) {
        derive(productType("LibraryProduct", op, buffers.at(op.getOutput())));
      })
      .Case([&](stank::RecurrenceOp op) {
        derive(recurrenceType(op));
        for (auto [role, buffer] : llvm::zip(listRoles(op), op.getOperands()))
          out.line("using {} = {};", role.str(), buffers.at(buffer));
      })
      .Case([&](stank::ExchangeOp op) {
        SmallVector<std::string> parts;
        for (auto [from, to] : llvm::zip_equal(op.getReads(), op.getWrites()))
          parts.push_back(fmt::format("Transfer<{}, {}>", buffers.at(from),
                                      buffers.at(to)));
        derive(fmt::format("Exchange<Collective::{}, {}>",
                           camelCase(stringifyCollective(op.getCollective())),
                           fmt::join(parts, ", ")));
      })
      .Case([&](stank::FetchOp op) {
        derive(fmt::format("Fetch<{}, {}>", buffers.at(op.getWeights()),
                           buffers.at(op.getOutput())));
      });
  if (tallied)
    define("tally", stage->getRegions().back(), tallied);
  out.close(";");
  out.blank();
  return status;
}

LogicalResult ProgramPrinter::printStep(stank::StepOp step) {
  out.line("namespace {} {{", step.getTitle().str());
  out.blank();
  SmallVector<BufferOp> declared;
  step.walk([&](BufferOp buffer) { declared.push_back(buffer); });
  printBuffers(declared);

  NameScope names;
  SmallVector<std::string> calls;
  Outline::Step &parts = outline.steps.emplace_back();
  parts.title = step.getTitle();
  for (Operation &launch : *step.getBody()) {
    if (isa<BufferOp>(launch))
      continue;
    const size_t begin = out.size();
    StageNames stages;
    const WalkResult result = launch.walk([&](Operation *stage) -> WalkResult {
      if (!stank::isStage(stage))
        return success();
      stages[stage] = names.stage(stage->getAttrOfType<StringAttr>("title"));
      return printStage(stage, stages[stage]);
    });
    if (result.wasInterrupted())
      return failure();
    const bool isPacked =
        target.getTrials() > 1 && isa<stank::LaunchOp, stank::StackOp>(launch);
    calls.push_back(fmt::format("stream.{}{}{}();", spellPlacement(&launch),
                                isPacked ? "packed()." : "",
                                spellLaunch(&launch, stages, buffers)));
    parts.launches.push_back({&launch, {begin, out.size()}, calls.back()});
  }

  parts.function.begin = out.size();
  out.open(calls.empty() ? "void step(Stream &)" : "void step(Stream &stream)");
  for (const std::string &call : calls)
    out.line("{}", call);
  out.close();
  parts.function.end = out.size();
  out.blank();
  out.line("}} // namespace {}", step.getTitle().str());
  out.blank();
  return success();
}

static LogicalResult checkIsPlanned(stank::ProgramOp program) {
  bool areLaunchesFormed = true;
  bool areOffsetsSet = program.getSizes().has_value();
  bool arePromoted = true;
  bool areLoopsFormed = true;
  bool areExchangesPlaced = true;
  program.walk([&](Operation *op) {
    if (stank::isStage(op) && !stank::standsAlone(op))
      areLaunchesFormed &= !isa<stank::StepOp>(op->getParentOp());
    if (auto product = dyn_cast<stank::ProductOp>(op))
      areLoopsFormed &= product.getAlgorithm().getMethod() != Method::Sliced ||
                        product->getParentOfType<stank::RepeatOp>();
    if (isa<stank::ExchangeOp>(op))
      areExchangesPlaced &= stank::getPlacement(op) != nullptr;
    if (auto buffer = dyn_cast<BufferOp>(op))
      areOffsetsSet &= buffer.getOffset().has_value();
    if (auto product = dyn_cast<stank::ProductOp>(op))
      arePromoted &= product.getAlgorithm().getMethod() != Method::Resident ||
                     product.getRole() == ProductRole::WeightGrad ||
                     product.getRhs().getType().isBySample();
  });
  const std::pair<bool, StringRef> needs[] = {
      {areLaunchesFormed, "stank-form-launches"},
      {areExchangesPlaced, "stank-schedule"},
      {arePromoted, "stank-promote-shared"},
      {areLoopsFormed, "stank-form-loop"},
      {areOffsetsSet, "stank-plan-memory"}};
  for (auto [isDone, pass] : needs)
    if (!isDone)
      return emitError(program.getLoc(), "run --" + pass + " first");
  return success();
}

static bool uses(stank::ProgramOp program, Method method) {
  return program
      .walk([&](Operation *op) {
        auto algorithm = op->getAttrOfType<AlgorithmAttr>("algorithm");
        return algorithm && algorithm.getMethod() == method
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

static GpuFeatureLevel getFeatureLevel(stank::ProgramOp program) {
  if (uses(program, Method::Wgmma))
    return GpuFeatureLevel::Wgmma;
  GpuFeatureLevel level = GpuFeatureLevel::Baseline;
  program.walk([&](stank::RecurrenceOp recurrence) {
    if (recurrence.getAlgorithm().getMethod() == Method::Sliced)
      level = GpuFeatureLevel::Clusters;
  });
  return level;
}

FailureOr<GeneratedProgram> ProgramPrinter::print(StringRef name) {
  if (failed(checkIsPlanned(program)))
    return failure();

  GeneratedProgram generated;
  generated.featureLevel = getFeatureLevel(program);
  if (uses(program, Method::Cudnn))
    generated.libraries.emplace_back("cudnn");
  if (uses(program, Method::Cublas))
    generated.libraries.emplace_back("cublasLt");
  if (program.getSharding() && target.isCuda())
    generated.libraries.emplace_back("nccl");

  out.comment(
      fmt::format("Generated by STAN from the model '{}': batch size {}, {}.",
                  program.getTitle().str(), program.getBatchSize(),
                  stringifyPrecision(target.getPrecision()).str()));
  out.blank();
  out.line("#include \"runtime/{}/Backend.h\"",
           stringifyBackend(target.getBackend()).str());
  if (generated.featureLevel == GpuFeatureLevel::Wgmma)
    out.line("#include \"runtime/cuda/HopperOnly.h\"");
  outline.headerSeconds = target.isCuda() ? 3 : 0.5;
  outline.libraryHeaders.begin = out.size();
  for (const std::string &library : generated.libraries)
    out.line("#include \"runtime/cuda/{}.h\"", camelCase(library));
  outline.libraryHeaders.end = out.size();
  out.blank();
  out.line("namespace stan::{} {{", getNamespace(name));
  out.blank();
  printBuffers(llvm::to_vector(program.getOps<BufferOp>()));
  for (const stank::StepOp step : program.getOps<stank::StepOp>())
    if (failed(printStep(step)))
      return failure();
  out.line("}} // namespace stan::{}", getNamespace(name));

  generated.kernels = out.take();
  generated.outline = std::move(outline);
  generated.manifest = printManifest(program);
  return generated;
}

FailureOr<GeneratedProgram> stan::printProgram(stank::ProgramOp program,
                                               StringRef name) {
  return ProgramPrinter(program).print(name);
}

std::string stan::printEntryPoint(const Outline &outline, StringRef manifest,
                                  StringRef name, StringRef weights) {
  // Brackets occur only inside JSON strings. Escaped, none can end the literal.
  SmallVector<StringRef> pieces;
  manifest.split(pieces, ')');
  std::string declaration =
      fmt::format("\nstatic const char Manifest[] = R\"({})\";\n\n",
                  llvm::join(pieces, "\\u0029"));
  std::string bytes;
  if (!weights.empty()) {
    declaration += fmt::format("extern \"C\" const char {0}[], {0}End[];\n\n",
                               weights.str());
    bytes = fmt::format(", {{{0}, {0}End}}", weights.str());
  }
  SmallVector<std::string> steps;
  constexpr StringRef Absent = "doNothing";
  for (const StringRef title : StepTitles) {
    const bool exists =
        llvm::any_of(outline.steps, [&](const Outline::Step &step) {
          return step.title == title;
        });
    steps.push_back(
        exists ? fmt::format("{}::{}::step", getNamespace(name), title.str())
               : Absent.str());
  }
  while (steps.size() > 3 && steps.back() == Absent)
    steps.pop_back();
  const std::string model = fmt::format("{{::Manifest, makeDevice<{}>{}}}",
                                        fmt::join(steps, ", "), bytes);
  if (name.empty())
    return fmt::format(
        "{}stan::CompiledModel stan::compiledModel() {{\n  return {};\n}}\n",
        declaration, model);
  return fmt::format(R"cpp({}namespace stan::models {{
const CompiledModel &{}() {{
  static const CompiledModel Model = {};
  return Model;
}}
}} // namespace stan::models
)cpp",
                     declaration, name.str(), model);
}

std::string stan::toIdentifier(StringRef text) {
  return NameScope().variable(text);
}

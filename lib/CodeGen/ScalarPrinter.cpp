//===- ScalarPrinter.cpp - Prints a stage's scalar code -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ScalarPrinter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace mlir::stan;

static constexpr uint64_t MostUnrolled = 32;
/// A longer expression gets a variable of its own.
static constexpr size_t LongestInlined = 56;

namespace {
enum Precedence { Logical, Comparison, Additive, Multiplicative, Unary, Atom };

struct Expression {
  std::string text;
  Precedence precedence = Atom;

  std::string within(int least) const {
    return precedence >= least ? text : "(" + text + ")";
  }
};

class ScalarPrinter {
public:
  ScalarPrinter(SourceWriter &out, const BufferNames &buffers)
      : out(out), buffers(buffers) {}

  LogicalResult printFunction(StringRef name, Block &block,
                              ArrayRef<stank::DomainAttr> domains);

private:
  LogicalResult printOps(Block &block);
  LogicalResult printLoop(stank::LoopOp loop);
  void printStore(stank::StoreOp store);
  std::optional<Expression> express(Operation *op);
  Expression infix(Operation *op, StringRef symbol, Precedence precedence);
  std::string list(ValueRange operands);
  std::string declare(Value value, StringRef hint);

  SourceWriter &out;
  const BufferNames &buffers;
  NameScope names;
  DenseMap<Value, Expression> values;
  /// The index that arrives as lanes, if there is one.
  std::string lanes;
  int temporaries = 0;
};
} // namespace

static Expression literal(Attribute value) {
  if (auto flag = dyn_cast<BoolAttr>(value))
    return {flag.getValue() ? "true" : "false"};
  std::string text;
  if (auto integer = dyn_cast<IntegerAttr>(value)) {
    text = std::to_string(integer.getInt());
  } else {
    const float number = cast<FloatAttr>(value).getValue().convertToFloat();
    text = fmt::format("{}", number);
    if (std::isnan(number))
      text = "__builtin_nanf(\"\")";
    else if (std::isinf(number))
      text = number > 0 ? "__builtin_huge_valf()" : "-__builtin_huge_valf()";
    else
      text += text.find_first_of(".e") == std::string::npos ? ".0F" : "F";
  }
  return {text, text.front() == '-' ? Unary : Atom};
}

std::string ScalarPrinter::list(ValueRange operands) {
  std::string text;
  for (const Value operand : operands)
    text += ", " + values[operand].text;
  return text;
}

std::string ScalarPrinter::declare(Value value, StringRef hint) {
  const std::string name = names.variable(hint);
  values[value] = {name};
  return name;
}

/// Floating-point sums do not associate, so a right operand keeps its brackets.
Expression ScalarPrinter::infix(Operation *op, StringRef symbol,
                                Precedence precedence) {
  const int left = precedence == Comparison ? precedence + 1 : precedence;
  return {values[op->getOperand(0)].within(left) + " " + symbol.str() + " " +
              values[op->getOperand(1)].within(precedence + 1),
          precedence};
}

std::optional<Expression> ScalarPrinter::express(Operation *op) {
  using Result = std::optional<Expression>;
  auto binary = [&](StringRef symbol, Precedence precedence) {
    return [=, this](auto) { return infix(op, symbol, precedence); };
  };
  auto call = [&](StringRef function) {
    return [=, this](auto) {
      return Expression{function.str() + "(" +
                        list(op->getOperands()).substr(2) + ")"};
    };
  };
  return TypeSwitch<Operation *, Result>(op)
      .Case([](arith::ConstantOp constant) -> Result {
        if (!constant.getType().isF32() &&
            !constant.getType().isSignlessInteger())
          return std::nullopt;
        return literal(constant.getValue());
      })
      .Case<arith::AddFOp, arith::AddIOp>(binary("+", Additive))
      .Case<arith::SubFOp, arith::SubIOp>(binary("-", Additive))
      .Case<arith::MulFOp, arith::MulIOp>(binary("*", Multiplicative))
      .Case<arith::DivFOp, arith::DivSIOp>(binary("/", Multiplicative))
      .Case<arith::RemSIOp>(binary("%", Multiplicative))
      .Case<arith::MinSIOp>(call("min"))
      .Case<arith::MaxSIOp>(call("max"))
      .Case<arith::SelectOp>(call("select"))
      .Case<arith::SIToFPOp>(call("toFloat"))
      .Case<arith::FPToSIOp>(call("toInteger"))
      .Case<stank::UniformOp>(call("uniform"))
      .Case([&](stank::ShiftOp shift) {
        return Expression{
            fmt::format("shift<{}, {}>({})", shift.getOffsetAttr().getInt(),
                        shift.getSize(), values[shift.getIndex()].text)};
      })
      .Case<math::AbsFOp>(call("abs"))
      .Case<math::PowFOp>(call("pow"))
      .Case<math::ErfOp, math::ExpOp, math::LogOp, math::SqrtOp, math::TanhOp>(
          call(op->getName().stripDialect()))
      .Case([&](arith::AndIOp both) -> Result {
        if (!both.getType().isInteger(1))
          return std::nullopt;
        return infix(op, "&&", Logical);
      })
      .Case([&](arith::NegFOp negate) {
        return Expression{"-" + values[negate.getOperand()].within(Atom),
                          Unary};
      })
      .Case([&](arith::CmpIOp compare) -> Result {
        // In the order of the predicates; the unsigned ones follow.
        static constexpr StringRef Symbols[] = {"==", "!=", "<",
                                                "<=", ">",  ">="};
        const auto predicate = static_cast<size_t>(compare.getPredicate());
        if (predicate >= std::size(Symbols))
          return std::nullopt;
        return infix(op, Symbols[predicate], Comparison);
      })
      .Case([&](arith::CmpFOp compare) -> Result {
        if (compare.getPredicate() == arith::CmpFPredicate::OLT)
          return infix(op, "<", Comparison);
        if (compare.getPredicate() == arith::CmpFPredicate::UGT)
          return Expression{"!(" + infix(op, "<=", Comparison).text + ")",
                            Unary};
        return std::nullopt;
      })
      .Default([](Operation *) { return std::nullopt; });
}

void ScalarPrinter::printStore(stank::StoreOp store) {
  const Value condition = store.getCondition();
  out.line("{}store<{}>(frame{}{});",
           condition ? "if (" + values[condition].text + ") " : "",
           buffers.at(store.getBuffer()), list(store.getValue()),
           list(store.getIndices()));
}

LogicalResult ScalarPrinter::printLoop(stank::LoopOp loop) {
  Block &body = *loop.getBody();
  for (auto [initial, argument, result] :
       llvm::zip_equal(loop.getInitial(), body.getArguments().drop_front(),
                       loop.getResults())) {
    const std::string start = values[initial].text;
    const std::string name =
        declare(argument, argument.getType().isF32() ? "total" : "where");
    out.line("auto {} = {};", name,
             lanes.empty() ? start
                           : fmt::format("spread({}, {})", start, lanes));
    values[result] = {name};
  }
  if (loop.getCount() <= MostUnrolled)
    out.line("STAN_UNROLL");
  out.open(fmt::format("for (int {0} = 0; {0} < {1}; ++{0})",
                       declare(body.getArgument(0), "tap"), loop.getCount()));
  if (failed(printOps(body)))
    return failure();
  for (auto [result, next] :
       llvm::zip(loop.getResults(), body.getTerminator()->getOperands()))
    out.line("{} = {};", values[result].text, values[next].text);
  out.close();
  return success();
}

/// Whether the expression can stand where its one user is. Where a loop carries
/// several values, each next one is computed before any is assigned.
static bool canInline(Operation *op, const Expression &expression) {
  if (isa<arith::ConstantOp>(op))
    return true;
  if (!op->hasOneUse() || expression.text.size() > LongestInlined)
    return false;
  Operation *user = *op->user_begin();
  return user->getBlock() == op->getBlock() &&
         (!isa<stank::YieldOp>(user) || user->getNumOperands() == 1);
}

LogicalResult ScalarPrinter::printOps(Block &block) {
  for (Operation &op : block.without_terminator()) {
    if (auto store = dyn_cast<stank::StoreOp>(op)) {
      printStore(store);
    } else if (auto load = dyn_cast<stank::LoadOp>(op)) {
      const std::string &buffer = buffers.at(load.getBuffer());
      out.line("auto {} = load<{}>(frame{});",
               declare(load, StringRef(buffer).rsplit(':').second), buffer,
               list(load.getIndices()));
    } else if (auto loop = dyn_cast<stank::LoopOp>(op)) {
      if (failed(printLoop(loop)))
        return failure();
    } else if (const std::optional<Expression> expression = express(&op)) {
      if (canInline(&op, *expression))
        values[op.getResult(0)] = *expression;
      else
        out.line("auto {} = {};",
                 declare(op.getResult(0), fmt::format("v{}", temporaries++)),
                 expression->text);
    } else {
      return op.emitOpError("cannot be printed as scalar code");
    }
  }
  return success();
}

LogicalResult
ScalarPrinter::printFunction(StringRef name, Block &block,
                             ArrayRef<stank::DomainAttr> domains) {
  std::string parameters = "const Frame &frame";
  ArrayRef<BlockArgument> arguments = block.getArguments();
  auto takeArgument = [&](StringRef hint) {
    const std::string declared = declare(arguments.consume_front(), hint);
    parameters += ", auto " + declared;
    return declared;
  };
  while (!arguments.empty() && arguments.front().getType().isF32())
    takeArgument("value");
  for (auto [number, domain] : llvm::enumerate(domains)) {
    const bool isBatch =
        domain.getLanes() == 1 && domain.getRank() != 3 && domain.getRank() < 5;
    const StringRef kept = isBatch ? "nchw" : "ijklmpq";
    const StringRef letters = number > 0 ? "rstuvxy" : kept;
    for (const int64_t dim : llvm::seq(std::ssize(domain.getShape()))) {
      const std::string index = takeArgument(letters.substr(dim, 1));
      if (dim == domain.getLanes())
        lanes = index;
    }
  }

  const ValueRange results = block.getTerminator()->getOperands();
  out.open(fmt::format("STAN_FN static {} {}({})",
                       results.empty() ? "void" : "auto", name.str(),
                       parameters));
  if (failed(printOps(block)))
    return failure();
  if (results.size() > 1)
    out.line("return terms({});", list(results).substr(2));
  else if (!results.empty())
    out.line("return {};", values[results[0]].text);
  out.close();
  return success();
}

LogicalResult stan::printScalarFunction(SourceWriter &out, StringRef name,
                                        Region &region,
                                        ArrayRef<stank::DomainAttr> domains,
                                        const BufferNames &buffers) {
  return ScalarPrinter(out, buffers)
      .printFunction(name, region.front(), domains);
}

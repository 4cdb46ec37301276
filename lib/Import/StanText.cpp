//===- StanText.cpp - Reads a model in the stan dialect -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StanText.h"

#include "mlir/Parser/Parser.h"
#include "stan/Dialect/Stan/Ops.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace mlir::stan;

static constexpr size_t MostNesting = 64;

namespace {
struct Flaw {
  size_t offset;
  std::string message;
};
} // namespace

static StringRef takeWord(StringRef text) {
  return text.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
}

/// Names a common slip of syntax that starts `rest`, or is empty.
static StringRef findSlip(StringRef before, StringRef rest) {
  if (rest.starts_with("# "))
    return "a comment starts with //";
  if (before.empty() || !StringRef(" =,[").contains(before.back()) ||
      rest.front() == ' ')
    return "";
  if (llvm::isDigit(rest.front()) &&
      rest.drop_while(llvm::isDigit).starts_with_insensitive("e"))
    return "a number with an exponent needs a point, as in 1.0e-3";
  if (!before.rtrim(' ').ends_with("="))
    return "";
  const StringRef word = takeWord(rest);
  const StringRef next = rest.drop_front(word.size()).ltrim(' ');
  if (word.empty() || llvm::isDigit(word.front()) || word == "true" ||
      word == "false")
    return "";
  if (next.starts_with("%"))
    return "an op's name starts with 'stan.', as in stan.relu";
  // Not after a value such as `backend = cuda`, which passes write in <...>.
  const size_t bracket = before.find_last_of("{<");
  if ((next.starts_with("}") || next.starts_with(",")) &&
      bracket != StringRef::npos && before[bracket] == '{')
    return R"(a word needs quotes, as in padding = "same")";
  return "";
}

/// `rest` follows a space. `previous` is the last character before that,
/// outside comments, and `bracket` is the innermost that is open.
static StringRef findMissingComma(char previous, char bracket, StringRef rest) {
  const StringRef word = takeWord(rest);
  if (word.empty() || StringRef("([{<,").contains(previous))
    return "";
  if (bracket == '[' && llvm::isDigit(previous) && llvm::isDigit(word.front()))
    return "a comma is missing before this number";
  if (bracket == '{' && rest.substr(word.size()).ltrim(' ').starts_with("="))
    return "attributes go in braces with commas between them, as in "
           "{filters = 8, kernel = 3}";
  return "";
}

/// Says so if `rest` starts with an op that the dialect does not have.
static std::string findUnknownOp(StringRef rest, MLIRContext &context) {
  constexpr StringRef Prefix = "stan.";
  if (!rest.starts_with(Prefix))
    return "";
  const StringRef word = takeWord(rest.substr(Prefix.size()));
  const StringRef name = rest.take_front(Prefix.size() + word.size());
  if (context.isOperationRegistered(name))
    return "";
  SmallVector<StringRef> choices;
  for (const RegisteredOperationName op : context.getRegisteredOperations())
    if (op.getStringRef().starts_with(Prefix))
      choices.push_back(op.stripDialect());
  return ("there is no op '" + name + "'" + suggest(word, choices)).str();
}

/// The length of the comment, string, arrow or single character at the start.
static size_t measureToken(StringRef text) {
  if (text.starts_with("//"))
    return std::min(text.find('\n'), text.size());
  if (!text.starts_with("\""))
    return text.starts_with("->") ? 2 : 1;
  size_t end = 1;
  while (end < text.size() && text[end] != '"' && text[end] != '\n')
    end += text[end] == '\\' ? 2 : 1;
  return end + 1;
}

/// Finds what would overflow the stack of MLIR's parser, or what it would
/// report in words that do not help.
static std::optional<Flaw> findFlaw(StringRef text, MLIRContext &context) {
  if (size_t offset = 0; !llvm::json::isUTF8(text, &offset))
    return Flaw{offset, "this is not UTF-8 text"};
  std::string brackets;
  char previous = ' ';
  for (size_t i = 0; i < text.size(); i += measureToken(text.substr(i))) {
    const StringRef rest = text.substr(i);
    if (llvm::isSpace(rest.front()) || rest.starts_with("//"))
      continue;
    std::string slip = findSlip(text.take_front(i), rest).str();
    const bool followsSpace = i == 0 || llvm::isSpace(text[i - 1]);
    if (slip.empty() && followsSpace)
      slip = findUnknownOp(rest, context);
    if (slip.empty() && followsSpace && !brackets.empty())
      slip = findMissingComma(previous, brackets.back(), rest);
    if (!slip.empty())
      return Flaw{i, slip};

    previous = rest.front();
    if (StringRef("([{<").contains(previous))
      brackets.push_back(previous);
    else if (StringRef(")]}>").contains(previous) && !brackets.empty())
      brackets.pop_back();
    if (brackets.size() > MostNesting)
      return Flaw{i, "brackets are nested more than 64 deep"};
  }
  return std::nullopt;
}

FailureOr<ImportedModel> stan::parseStanText(llvm::SourceMgr &sources,
                                             MLIRContext &context) {
  const llvm::MemoryBuffer &buffer =
      *sources.getMemoryBuffer(sources.getMainFileID());
  const StringRef text = buffer.getBuffer();
  const StringRef path = buffer.getBufferIdentifier();
  if (const std::optional<Flaw> flaw = findFlaw(text, context)) {
    auto [line, column] = sources.getLineAndColumn(
        SMLoc::getFromPointer(text.substr(flaw->offset).begin()));
    emitError(FileLineColLoc::get(&context, path, line, column), flaw->message);
    return failure();
  }

  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(sources, &context);
  if (!module)
    return failure();
  Block &body = *module->getBody();
  auto model =
      llvm::hasSingleElement(body) ? dyn_cast<ModelOp>(body.front()) : nullptr;
  if (!model || !model.getOps<StepOp>().empty()) {
    emitError(UnknownLoc::get(&context),
              "'" + path +
                  "' must hold one 'stan.model' of layers, and nothing else");
    return failure();
  }
  return ImportedModel{std::move(module), {}};
}

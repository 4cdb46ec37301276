//===- SourceWriter.cpp - Lines and names of C++ source -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "SourceWriter.h"

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::stan;

static constexpr size_t Columns = 100;
static constexpr size_t LongestName = 60;

/// The last space that leaves at most `room` characters, inside as few brackets
/// as is possible in the line's second half.
static size_t findBreak(StringRef words, size_t room) {
  size_t best = words.find(' ', room);
  int depth = 0;
  int bestDepth = std::numeric_limits<int>::max();
  for (auto [position, character] :
       llvm::enumerate(words.take_front(room + 1))) {
    const bool isSpaced = position > 0 && words[position - 1] == ' ';
    depth += character == '(' || (character == '<' && !isSpaced);
    depth -= character == ')' || (character == '>' && !isSpaced);
    if (character != ' ')
      continue;
    const int weight = position < room / 2 ? depth + 2 : depth;
    if (weight <= bestDepth)
      std::tie(best, bestDepth) = std::pair(position, weight);
  }
  return best;
}

void SourceWriter::wrap(StringRef words, StringRef first, StringRef rest) {
  for (StringRef prefix = first; !words.empty(); prefix = rest) {
    const size_t room = Columns - std::min(indent + prefix.size(), Columns / 2);
    const size_t end =
        words.size() <= room ? words.size() : findBreak(words, room);
    text.append(indent, ' ');
    text += (prefix + words.take_front(end) + "\n").str();
    words = words.substr(end).ltrim(' ');
  }
}

void SourceWriter::comment(StringRef words) {
  // A newline would end the comment, and a backslash could extend it.
  std::string safe = words.str();
  for (char &character : safe)
    if (!llvm::isPrint(character) || character == '\\')
      character = '?';
  wrap(safe, "// ", "// ");
}

void SourceWriter::open(const std::string &head) {
  line("{} {{", head);
  indent += 2;
}

void SourceWriter::close(StringRef suffix) {
  indent -= 2;
  line("}}{}", suffix.str());
}

/// Keywords, lower-case macros, and the functions that scalar code calls.
static bool isReserved(StringRef name) {
  static constexpr StringRef Words =
      " abs alignas alignof and and_eq asm assert auto bitand bitor bool break "
      "case catch char char16_t char32_t char8_t class co_await co_return "
      "co_yield compl concept const const_cast consteval constexpr constinit "
      "continue decltype default delete do double dynamic_cast else enum erf "
      "errno exp explicit export extern false float for frame friend goto i386 "
      "if inline int linux load log long math_errhandling max min mutable "
      "namespace new noexcept not not_eq nullptr operator or or_eq pow private "
      "protected public register reinterpret_cast requires return "
      "sched_priority select shift short signed sizeof spread sqrt static "
      "static_assert static_cast stderr stdin stdout store struct switch tanh "
      "template terms this thread_local throw true try typedef typeid "
      "typename typeof "
      "uniform union unix unsigned using virtual void volatile wchar_t while "
      "xor xor_eq ";
  return Words.contains((" " + name + " ").str());
}

/// The runs of letters and digits, in lower case; the first starts with a
/// letter.
static SmallVector<std::string> splitWords(StringRef text) {
  SmallVector<std::string> words;
  text = text.take_back(LongestName);
  while (!(text = text.drop_until(llvm::isAlnum)).empty()) {
    words.push_back(text.take_while(llvm::isAlnum).lower());
    text = text.drop_while(llvm::isAlnum);
  }
  if (words.empty() || llvm::isDigit(words.front().front()))
    words.insert(words.begin(), "layer");
  return words;
}

std::string NameScope::claim(const std::string &name) {
  std::string candidate = name;
  while (isReserved(candidate) || !uses.try_emplace(candidate, 0).second)
    candidate = fmt::format("{}_{}", name, ++uses[name]);
  return candidate;
}

std::string NameScope::variable(StringRef text) {
  return claim(llvm::join(splitWords(text), "_"));
}

std::string NameScope::stage(StringRef text) {
  SmallVector<std::string> words = splitWords(text);
  for (std::string &word : words)
    word.front() = llvm::toUpper(word.front());
  return claim(llvm::join(words, "") + "Stage");
}

//===- Npy.cpp - NumPy's .npy format --------------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A magic string, a version, a length, a Python dictionary, then the elements.
//
//===----------------------------------------------------------------------===//

#include "runtime/data/ArrayFile.h"

#include "runtime/Text.h"

#include <array>
#include <charconv>

using namespace stan;

static constexpr std::string_view NpyMagic = "\x93NUMPY";
static constexpr size_t MaxNpyHeaderBytes = 65535;
static constexpr size_t MaxNpyRank = 32;

namespace {
/// Reads the likes of {'descr': '<f4', 'fortran_order': False, 'shape': (3,)}.
class HeaderParser {
public:
  HeaderParser(std::string_view text, ArrayFile &array)
      : rest(text), array(array) {}

  void parse() {
    std::optional<ElementType> type;
    std::optional<bool> isFortranOrder;
    std::optional<Shape> shape;
    parseList("{", "}", [&] {
      std::string_view key = parseString();
      expect(":");
      if (key == "descr")
        type = parseType();
      else if (key == "fortran_order")
        isFortranOrder = parseBool();
      else if (key == "shape")
        shape = parseShape();
      else
        failExpecting("'descr', 'fortran_order' or 'shape'");
    });
    if (!type || !isFortranOrder || !shape)
      failExpecting("all of 'descr', 'fortran_order' and 'shape'");
    array.type = *type;
    array.isFortranOrder = *isFortranOrder;
    array.setShape(*shape);
  }

private:
  [[noreturn]] void failExpecting(std::string_view what) const {
    fail("'{}' has a malformed .npy header: expected {}", array.path, what);
  }

  void skipSpaces() {
    while (rest.starts_with(' '))
      rest.remove_prefix(1);
  }

  bool accept(std::string_view token) {
    skipSpaces();
    if (!rest.starts_with(token))
      return false;
    rest.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token))
      failExpecting(formatText("'{}'", token));
  }

  template <class ItemParser>
  void parseList(std::string_view open, std::string_view close,
                 const ItemParser &parseItem) {
    expect(open);
    while (!accept(close)) {
      parseItem();
      if (!accept(",")) {
        expect(close);
        return;
      }
    }
  }

  std::string_view parseString() {
    char quote = accept("\"") ? '"' : '\'';
    if (quote == '\'')
      expect("'");
    size_t end = rest.find(quote);
    if (end == std::string_view::npos)
      failExpecting("the end of a string");
    std::string_view text = rest.substr(0, end);
    rest.remove_prefix(end + 1);
    return text;
  }

  bool parseBool() {
    if (accept("True"))
      return true;
    expect("False");
    return false;
  }

  Shape parseShape() {
    Shape shape;
    parseList("(", ")", [&] {
      size_t size = 0;
      auto [end, error] =
          std::from_chars(rest.data(), rest.data() + rest.size(), size);
      if (error != std::errc() || shape.size() == MaxNpyRank)
        failExpecting(formatText("a shape of up to {} sizes", MaxNpyRank));
      rest.remove_prefix(static_cast<size_t>(end - rest.data()));
      shape.push_back(size);
      // Python 2 wrote long integers as 3L.
      accept("L");
    });
    return shape;
  }

  ElementType parseType() {
    if (accept("["))
      fail("'{}' holds records; save a plain array of numbers", array.path);
    // Such as "<f4": a byte order, a kind, and a size in bytes.
    std::string_view name = parseString();
    constexpr std::string_view Orders = "<>|=";
    constexpr std::string_view KindLetters = "uibf";
    using enum ElementType::Kind;
    constexpr std::array Kinds = {Unsigned, Signed, Bool, Float};
    if (name.size() >= 3 && Orders.find(name[0]) < Orders.size() &&
        KindLetters.find(name[1]) < KindLetters.size()) {
      ElementType type{Kinds[KindLetters.find(name[1])], 0, name[0] == '>'};
      const char *end = name.data() + name.size();
      if (std::from_chars(&name[2], end, type.bytes).ptr == end &&
          type.isSupported())
        return type;
    }
    fail("'{}' has elements of type '{}', which are not real numbers; save it "
         "with astype('float32')",
         array.path, name);
  }

  std::string_view rest;
  ArrayFile &array;
};
} // namespace

std::optional<ArrayFile> stan::readNpyHeader(const StreamOpener &open) {
  std::unique_ptr<InputStream> stream = open();
  std::string magic(NpyMagic.size(), '\0');
  if (!stream->tryRead(writableBytesOf(magic)) || magic != NpyMagic)
    return std::nullopt;

  ArrayFile array;
  array.path = stream->path();
  array.open = open;
  std::array<uint8_t, 2> version{};
  stream->read(writableBytesOf(version));
  if (version[0] < 1 || version[0] > 3)
    fail("'{}' has version {} of .npy, but only 1 to 3 are known", array.path,
         version[0]);
  ElementType lengthType{ElementType::Kind::Unsigned,
                         version[0] == 1 ? 2U : 4U};
  std::vector<std::byte> lengthBytes(lengthType.bytes);
  stream->read(lengthBytes);
  auto length = static_cast<size_t>(lengthType.decode(lengthBytes).front());
  if (length > MaxNpyHeaderBytes)
    fail("'{}' claims a header of {}, but the limit is {}", array.path,
         formatBytes(length), formatBytes(MaxNpyHeaderBytes));

  std::string header(length, '\0');
  stream->read(writableBytesOf(header));
  array.headerBytes =
      NpyMagic.size() + version.size() + lengthType.bytes + length;
  HeaderParser(header, array).parse();
  return array;
}

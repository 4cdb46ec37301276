//===- Encoding.cpp - Text in the encodings that editors save -------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/Encoding.h"

#include "runtime/Text.h"
#include "runtime/data/Fit.h"
#include "runtime/data/InputStream.h"

#include <iconv.h>
#if STAN_HAS_UTF8PROC
#include <utf8proc.h>
#endif

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>

using namespace stan;
using namespace std::string_view_literals;

static constexpr size_t TextChunkBytes = size_t{1} << 16;
static constexpr std::string_view Utf8Mark = "\xef\xbb\xbf";

/// Null if the text is in an encoding of single bytes, or in UTF-8.
static const char *findWideEncoding(std::string_view text) {
  if (text.starts_with("\xff\xfe\0\0"sv))
    return "UTF-32LE";
  if (text.starts_with("\0\0\xfe\xff"sv))
    return "UTF-32BE";
  // Without a mark, the zero halves of two ASCII characters give it away.
  auto hasZerosAt = [&](size_t half) {
    return text.size() >= 4 && text[half] == 0 && text[half + 2] == 0 &&
           text[1 - half] != 0 && text[3 - half] != 0;
  };
  if (text.starts_with("\xff\xfe") || hasZerosAt(1))
    return "UTF-16LE";
  return text.starts_with("\xfe\xff") || hasZerosAt(0) ? "UTF-16BE" : nullptr;
}

static std::optional<std::string>
convert(std::string &text, const char *encoding, const Path &path) {
  iconv_t handle = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(handle) == -1)
    fail("'{}' is in {}, which this host cannot convert; save it as UTF-8",
         path.string(), encoding);
  std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> closer(
      handle, iconv_close);
  std::string result;
  std::array<char, 4096> buffer{};
  char *from = text.data();
  for (size_t left = text.size(); left > 0;) {
    char *to = buffer.data();
    size_t room = buffer.size();
    if (iconv(handle, &from, &left, &to, &room) == SIZE_MAX && errno != E2BIG)
      return std::nullopt;
    result.append(buffer.data(), to);
  }
  return result;
}

static bool appendChunk(InputStream &stream, std::string &text) {
  size_t start = text.size();
  text.resize(start + TextChunkBytes);
  text.resize(start + stream.readSome(writableBytesOf(text).subspan(start)));
  return text.size() > start;
}

std::string stan::composeUnicode(std::string text) {
#if STAN_HAS_UTF8PROC
  // Code points below U+0300 are never decomposed accents.
  if (std::ranges::none_of(text,
                           [](unsigned char byte) { return byte >= 0xcc; }))
    return text;
  std::unique_ptr<utf8proc_uint8_t, void (*)(void *)> composed(
      utf8proc_NFC(reinterpret_cast<const utf8proc_uint8_t *>(text.c_str())),
      std::free);
  if (composed)
    return reinterpret_cast<const char *>(composed.get());
#endif
  return text;
}

bool stan::isText(const Path &path) {
  FileStream stream(path);
  std::string start;
  appendChunk(stream, start);
  // A Python pickle, which need not have a zero byte.
  if (start.size() > 1 && start[0] == '\x80' && start[1] < '\t')
    return false;
  return findWideEncoding(start) || start.find('\0') == std::string::npos;
}

bool stan::startsWithTabs(const Path &path) {
  FileStream stream(path);
  std::string start;
  appendChunk(stream, start);
  constexpr size_t FewLines = 4096;
  return start.find('\t') < FewLines;
}

[[noreturn]] static void failAtBadLine(const std::string &text,
                                       const Path &path) {
  size_t number = 1;
  for (size_t at = 0; at < text.size(); ++number) {
    std::string line = text.substr(at, text.find('\n', at) - at);
    if (!convert(line, "UTF-8", path))
      break;
    at += line.size() + 1;
  }
  fail("{}:{}: this line is not UTF-8; mend it, or save the file as UTF-8",
       path.string(), number);
}

std::string stan::readAsUtf8(const Path &path, LegacyText legacy) {
  FileStream stream(path);
  std::string text;
  for (size_t room = stream.storedBytes() + 2 * TextChunkBytes;; room *= 2) {
    // What is parsed from the text, or a converted copy, needs as much again.
    checkHostMemory(saturatingProduct(room, 2), path);
    text.reserve(room);
    while (text.size() + TextChunkBytes <= room && appendChunk(stream, text)) {
    }
    if (text.size() + TextChunkBytes <= room)
      break;
  }

  const char *wide = findWideEncoding(text);
  if (wide || std::ranges::any_of(
                  text, [](unsigned char byte) { return byte >= 0x80; })) {
    std::optional<std::string> converted =
        convert(text, wide ? wide : "UTF-8", path);
    if (!converted && !wide && legacy == LegacyText::Refuse)
      failAtBadLine(text, path);
    if (!converted && !wide && !text.starts_with(Utf8Mark))
      converted = convert(text, "WINDOWS-1252", path);
    if (!converted)
      fail("'{}' is damaged, or is in an unknown encoding; save it as UTF-8",
           path.string());
    text = std::move(*converted);
  }
  if (auto zero = std::ranges::find(text, '\0'); zero != text.end())
    fail("{}:{}: a zero byte; the file is damaged, or is not text",
         path.string(), std::count(text.begin(), zero, '\n') + 1);
  if (text.starts_with(Utf8Mark))
    text.erase(0, Utf8Mark.size());
  // DOS programs end a file with Ctrl-Z.
  if (text.ends_with('\x1a'))
    text.pop_back();
  return text;
}

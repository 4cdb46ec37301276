//===- Html.cpp - Pieces of an HTML page ----------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/report/Html.h"

#include "runtime/File.h"
#include "runtime/Text.h"

#include <zlib.h>

#include <algorithm>
#include <vector>

using namespace stan;

std::string report::escape(std::string_view text) {
  std::string escaped;
  for (char letter : text) {
    if (std::string_view("&<>\"'").find(letter) == std::string_view::npos)
      escaped += letter;
    else
      escaped += formatText("&#{};", static_cast<int>(letter));
  }
  return escaped;
}

std::string report::section(std::string_view title, std::string_view note,
                            std::string_view body) {
  return formatText(
      "<section><h2>{}</h2>\n<p class=note>{}</p>\n{}</section>\n",
      escape(title), note, body);
}

std::string report::bar(double share) {
  return formatText("<td class=bar><i style='width:{:.1f}%'></i>", 100 * share);
}

std::string report::formatCount(size_t count) {
  std::string digits = std::to_string(count);
  for (size_t end = digits.size(); end > 3; end -= 3)
    digits.insert(end - 3, 1, ',');
  return digits;
}

std::string report::formatSeconds(double seconds) {
  if (seconds < 1e-3)
    return formatText("{:.1f} µs", seconds * 1e6);
  if (seconds < 1)
    return formatText("{:.2f} ms", seconds * 1e3);
  if (seconds < 120)
    return formatText("{:.2f} s", seconds);
  return formatText("{:.1f} min", seconds / 60);
}

static std::string bigEndian(size_t number) {
  std::string bytes;
  for (int shift = 24; shift >= 0; shift -= 8)
    bytes += static_cast<char>(number >> shift);
  return bytes;
}

static std::string pngChunk(const char *type, const std::string &content) {
  std::string typed = type + content;
  return bigEndian(content.size()) + typed +
         bigEndian(checksumOf(bytesOf(typed)));
}

/// libpng is optional, and with no filters or interlacing this is all of PNG.
static std::string encodePng(std::span<const unsigned char> pixels,
                             size_t width) {
  size_t rowBytes = 3 * width;
  std::vector<unsigned char> rows;
  for (size_t at = 0; at < pixels.size(); at += rowBytes) {
    rows.push_back(0);
    std::ranges::copy(pixels.subspan(at, rowBytes), std::back_inserter(rows));
  }
  uLongf size = compressBound(rows.size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef *>(packed.data()), &size, rows.data(),
               rows.size()) != Z_OK)
    fail("there is too little memory to compress a picture");
  packed.resize(size);

  const std::string eightBitRgb("\x08\x02\0\0\0", 5);
  return "\x89PNG\r\n\x1a\n" +
         pngChunk("IHDR", bigEndian(width) +
                              bigEndian(pixels.size() / rowBytes) +
                              eightBitRgb) +
         pngChunk("IDAT", packed) + pngChunk("IEND", "");
}

static std::string encodeBase64(std::string_view bytes) {
  constexpr std::string_view Digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    std::string_view group = bytes.substr(at, 3);
    uint32_t bits = 0;
    for (size_t i = 0; i < group.size(); ++i)
      bits |= uint32_t{static_cast<unsigned char>(group[i])} << (16 - 8 * i);
    for (size_t i = 0; i < 4; ++i)
      text += i <= group.size() ? Digits[(bits >> (18 - 6 * i)) & 63] : '=';
  }
  return text;
}

std::string report::toImageUrl(std::span<const unsigned char> pixels,
                               size_t width) {
  return "data:image/png;base64," + encodeBase64(encodePng(pixels, width));
}

static const char *getStyleSheet() {
  return R"css(
:root { --ink: #1b2330; --faint: #667085; --line: #e4e7ec; --blue: #2563eb; --red: #dc2626 }
* { box-sizing: border-box }
body { margin: 0 auto; padding: 40px 24px; max-width: 1120px; background: #f6f7f9;
  color: var(--ink); font: 14px/1.5 Inter, system-ui, sans-serif }
h1 { margin: 0; font-size: 32px; letter-spacing: -.02em; overflow-wrap: anywhere }
h2 { margin: 0; font-size: 17px }
h3 { margin: 0 0 4px; font-size: 13px }
.note, footer { margin: 2px 0 16px; color: var(--faint) }
section, .facts div { padding: 20px 24px; background: #fff; border: 1px solid var(--line);
  border-radius: 12px }
section { margin: 16px 0; overflow-x: auto; break-inside: avoid }
.facts { display: flex; flex-wrap: wrap; gap: 16px; color: var(--faint) }
.facts div { flex: 1 1 150px; padding: 14px 24px }
.facts b { display: block; font-size: 26px; color: var(--ink); white-space: nowrap }
.facts div:first-child b { color: var(--blue) }
.columns { display: flex; flex-wrap: wrap; gap: 24px 40px; align-items: flex-start }
.columns > * { flex: 1 1 300px; min-width: 0 }
.columns > .wide { flex: 2 1 480px; overflow-x: auto }
.scroll { max-height: 720px; overflow: auto }
svg { display: block; width: 100%; max-width: 640px; font-size: 12px }
svg text { fill: var(--faint) }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th { color: var(--faint); font-size: 12px; font-weight: 500 }
th, td { padding: 5px 12px 5px 0; text-align: left; border-bottom: 1px solid var(--line);
  white-space: pre-wrap; overflow-wrap: anywhere }
.n { text-align: right; white-space: nowrap }
small { display: block; color: var(--faint); font-size: 11px }
.bar { width: 22%; padding-right: 0 }
.bar i { display: block; height: 8px; background: var(--blue); border-radius: 2px }
.matrix { border-collapse: separate; border-spacing: 2px; font-size: 12px; table-layout: auto }
.matrix th, .matrix td { padding: 0 2px; height: 32px; min-width: 26px; border: 0;
  border-radius: 4px; text-align: center; white-space: pre }
.matrix th span { display: inline-block; max-inline-size: 130px; overflow: hidden;
  text-overflow: ellipsis; vertical-align: middle }
.matrix th[scope=row] { width: 1%; padding-right: 8px; text-align: right }
.matrix .turned th { vertical-align: bottom }
.matrix .turned span { writing-mode: vertical-rl; rotate: 180deg }
img { display: block; image-rendering: pixelated }
.map { width: 100%; border: 1px solid var(--line) }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(400px, 100%), 1fr)); gap: 24px 40px }
.gallery { display: grid; grid-template-columns: repeat(auto-fill, minmax(116px, 1fr)); gap: 16px }
.gallery figure { margin: 0; font-size: 12px; white-space: pre-wrap; overflow-wrap: anywhere }
.gallery img { width: 100%; aspect-ratio: 1; object-fit: contain; margin-bottom: 4px; border-radius: 8px }
.maps { display: flex; flex-wrap: wrap; gap: 24px 40px; align-items: flex-start }
.map { width: auto; font-size: 12px }
.map th { padding: 0 3px; border: 0; text-align: center; white-space: pre }
.map td { min-width: 20px; height: 20px; padding: 0; border: 0; background: var(--blue) }
.wrong { color: var(--red); font-weight: 600 }
dl { margin: 0; columns: 280px; column-gap: 40px }
dl div { display: flex; justify-content: space-between; gap: 16px; padding: 4px 0;
  border-bottom: 1px solid var(--line); break-inside: avoid }
dt { color: var(--faint) }
dd { margin: 0; overflow-wrap: anywhere }
)css";
}

std::string report::startPage(std::string_view name, std::string_view kind,
                              std::string_view note) {
  return formatText(R"(<!DOCTYPE html>
<html lang=en><meta charset=utf-8>
<meta name=viewport content="width=device-width, initial-scale=1">
<meta http-equiv=Content-Security-Policy content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{0} · {1}</title>
<style>{2}</style>
<h1>{0}</h1>
<p class=note>{3}</p>
)",
                    escape(name), escape(kind), getStyleSheet(), note);
}

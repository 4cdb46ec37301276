//===- Content.cpp - Write each data format -------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Content.h"

#include "runtime/File.h"

#include <zlib.h>

using namespace stan;
using namespace stan::test;

std::string test::npy(const std::string &type, const Shape &shape,
                      const std::string &elements, bool isFortranOrder) {
  std::string header = "{'descr': '" + type + "', 'fortran_order': " +
                       (isFortranOrder ? "True" : "False") + ", 'shape': (";
  for (size_t size : shape)
    header += std::to_string(size) + ", ";
  header += "), }  \n";
  return std::string("\x93NUMPY\1\0", 8) +
         raw<uint16_t>({static_cast<uint16_t>(header.size())}) + header +
         elements;
}

std::string test::idx(const Shape &shape, const std::string &elements,
                      char type) {
  std::string header = {0, 0, type, static_cast<char>(shape.size())};
  for (size_t size : shape)
    for (int shift : {24, 16, 8, 0})
      header += static_cast<char>(size >> shift);
  return header + elements;
}

std::string test::safetensors(const std::string &header,
                              const std::string &tensors) {
  return raw<uint64_t>({header.size()}) + header + tensors;
}

std::string test::gzip(const std::string &content) {
  constexpr int GzipWindowBits = 15 + 16;
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GzipWindowBits, 8,
               Z_DEFAULT_STRATEGY);
  std::string input = content;
  std::string output(deflateBound(&stream, input.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef *>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  stream.next_out = reinterpret_cast<Bytef *>(output.data());
  stream.avail_out = static_cast<uInt>(output.size());
  deflate(&stream, Z_FINISH);
  output.resize(stream.total_out);
  deflateEnd(&stream);
  return output;
}

static std::string bigEndian(size_t value) {
  return idx({value}, "").substr(4);
}

std::string test::pngChunk(const std::string &type, const std::string &data) {
  return bigEndian(data.size()) + type + data +
         bigEndian(checksumOf(bytesOf(type + data)));
}

std::string test::png(const PngHeader &header,
                      const std::vector<std::string> &rows,
                      const std::string &chunks) {
  std::string filtered;
  for (const std::string &row : rows)
    filtered += '\0' + row;
  uLong size = compressBound(filtered.size());
  std::string deflated(size, '\0');
  compress(reinterpret_cast<Bytef *>(deflated.data()), &size,
           reinterpret_cast<const Bytef *>(filtered.data()), filtered.size());
  deflated.resize(size);
  return "\x89PNG\r\n\x1a\n" +
         pngChunk("IHDR",
                  bigEndian(header.width) + bigEndian(header.height) +
                      std::string{header.depth, header.colour, 0, 0, 0}) +
         chunks + pngChunk("IDAT", deflated) + pngChunk("IEND", "");
}

std::string test::exifOrientation(char orientation, bool isBigEndian) {
  if (isBigEndian)
    return {'M',  'M', 0, 42, 0, 0, 0, 8, 0,           1, 1,
            0x12, 0,   3, 0,  0, 0, 1, 0, orientation, 0, 0};
  return {'I', 'I', 42, 0, 8, 0, 0, 0,           1, 0, 0x12,
          1,   3,   0,  1, 0, 0, 0, orientation, 0, 0, 0};
}

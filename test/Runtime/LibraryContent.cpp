//===- LibraryContent.cpp - Formats that libraries write ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Content.h"

#include "runtime/File.h"

#include <lmdb.h>
#include <minizip/zip.h>
#include <protozero/pbf_writer.hpp>
#include <tiffio.h>
#include <unistd.h>
#include <webp/encode.h>

#include <cstdio>
#include <cstdlib>

#include <jpeglib.h>

using namespace stan;
using namespace stan::test;

/// What `write` leaves at the path that it is given.
template <class Writer>
static std::string writtenBy(const Writer &write) {
  std::string path = std::filesystem::temp_directory_path() / "stan-XXXXXX";
  close(mkstemp(path.data()));
  write(path.c_str());
  std::string content = readTextFile(path);
  std::filesystem::remove(path);
  return content;
}

std::string
test::npz(const std::vector<std::pair<std::string, std::string>> &arrays,
          bool isDeflated, bool isZip64) {
  return writtenBy([&](const char *path) {
    zipFile archive = zipOpen64(path, APPEND_STATUS_CREATE);
    for (const auto &[key, content] : arrays) {
      zipOpenNewFileInZip64(archive, (key + ".npy").c_str(), nullptr, nullptr,
                            0, nullptr, 0, nullptr, isDeflated ? Z_DEFLATED : 0,
                            isDeflated ? 1 : 0, isZip64);
      zipWriteInFileInZip(archive, content.data(), content.size());
      zipCloseFileInZip(archive);
    }
    zipClose(archive, nullptr);
  });
}

std::string test::jpeg(const Shape &shape, std::string pixels,
                       const std::string &exif) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct writer{};
  writer.err = jpeg_std_error(&errors);
  jpeg_create_compress(&writer);
  unsigned char *bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&writer, &bytes, &size);
  writer.image_height = shape[0];
  writer.image_width = shape[1];
  writer.input_components = static_cast<int>(shape[2]);
  writer.in_color_space = shape[2] == 1 ? JCS_GRAYSCALE : JCS_RGB;
  if (shape[2] == 4)
    writer.in_color_space = JCS_CMYK;
  jpeg_set_defaults(&writer);
  jpeg_set_quality(&writer, 100, TRUE);
  jpeg_start_compress(&writer, TRUE);
  if (std::string marker = std::string("Exif\0\0", 6) + exif; !exif.empty())
    jpeg_write_marker(&writer, JPEG_APP0 + 1,
                      reinterpret_cast<const JOCTET *>(marker.data()),
                      marker.size());
  for (size_t row = 0; row < shape[0]; ++row) {
    auto *start =
        reinterpret_cast<JSAMPROW>(&pixels[row * shape[1] * shape[2]]);
    jpeg_write_scanlines(&writer, &start, 1);
  }
  jpeg_finish_compress(&writer);
  jpeg_destroy_compress(&writer);
  std::string content(bytes, bytes + size);
  std::free(bytes);
  return content;
}

std::string test::makeBmp(uint32_t width,
                          const std::vector<std::string> &rows) {
  std::string pixels;
  for (const std::string &row : rows)
    pixels += row + std::string(-row.size() % 4, '\0');
  auto size = static_cast<uint32_t>(pixels.size());
  auto height = static_cast<uint32_t>(rows.size());
  return "BM" +
         raw<uint32_t>({54 + size, 0, 54, 40, width, height, 24 << 16 | 1, 0,
                        size, 0, 0, 0, 0}) +
         pixels;
}

std::string test::makeWebp(const Shape &shape, const std::string &pixels) {
  uint8_t *bytes = nullptr;
  auto width = static_cast<int>(shape[1]);
  size_t size = WebPEncodeLosslessRGB(
      reinterpret_cast<const uint8_t *>(pixels.data()), width,
      static_cast<int>(shape[0]), 3 * width, &bytes);
  std::string content(bytes, bytes + size);
  WebPFree(bytes);
  return content;
}

static void setTiffFields(TIFF *file, int height, int width, int channels,
                          const TiffFormat &format) {
  int colourSpace = channels == 4 ? PHOTOMETRIC_SEPARATED : PHOTOMETRIC_RGB;
  TIFFSetField(file, TIFFTAG_IMAGELENGTH, height);
  TIFFSetField(file, TIFFTAG_IMAGEWIDTH, width);
  TIFFSetField(file, TIFFTAG_SAMPLESPERPIXEL, channels);
  TIFFSetField(file, TIFFTAG_BITSPERSAMPLE, format.bitDepth);
  TIFFSetField(file, TIFFTAG_COMPRESSION, COMPRESSION_LZW);
  TIFFSetField(file, TIFFTAG_PHOTOMETRIC,
               channels == 1 ? PHOTOMETRIC_MINISBLACK : colourSpace);
  TIFFSetField(file, TIFFTAG_PLANARCONFIG,
               format.isPlanar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
}

static void writeTiffPage(TIFF *file, const Shape &shape,
                          const std::vector<uint16_t> &values,
                          const TiffFormat &format) {
  constexpr int TileSize = 16;
  auto height = static_cast<int>(shape[0]);
  auto width = static_cast<int>(shape[1]);
  auto channels = static_cast<int>(shape[2]);
  setTiffFields(file, height, width, channels, format);
  int blockHeight = format.isTiled ? TileSize : 1;
  int blockWidth = format.isTiled ? TileSize : width;
  TIFFSetField(file, format.isTiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP,
               blockHeight);
  if (format.isTiled)
    TIFFSetField(file, TIFFTAG_TILEWIDTH, blockWidth);

  int blockChannels = format.isPlanar ? 1 : channels;
  auto encodeBlock = [&](int plane, int top, int left) {
    std::string block;
    for (int y = top; y < top + blockHeight; ++y)
      for (int x = left; x < left + blockWidth; ++x)
        for (int channel = plane; channel < plane + blockChannels; ++channel)
          block += raw<uint16_t>({values[(std::min(y, height - 1) * width +
                                          std::min(x, width - 1)) *
                                             channels +
                                         channel]})
                       .substr(0, format.bitDepth / 8);
    return block;
  };
  uint32_t blockIndex = 0;
  for (int plane = 0; plane < channels; plane += blockChannels) {
    for (int top = 0; top < height; top += blockHeight) {
      for (int left = 0; left < width; left += blockWidth) {
        std::string block = encodeBlock(plane, top, left);
        (format.isTiled ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip)(
            file, blockIndex++, block.data(), std::ssize(block));
      }
    }
  }
  TIFFWriteDirectory(file);
}

std::string test::makeTiff(const Shape &shape,
                           const std::vector<uint16_t> &values,
                           const TiffFormat &format) {
  return writtenBy([&](const char *path) {
    TIFF *file = TIFFOpen(path, "wb");
    for (int page = 0; page < format.pageCount; ++page)
      writeTiffPage(file, shape, values, format);
    TIFFClose(file);
  });
}

std::string test::datum(const Shape &shape, const std::string &bytes,
                        int label) {
  std::string message;
  protozero::pbf_writer writer(message);
  for (uint32_t dim = 0; dim < shape.size(); ++dim)
    writer.add_uint64(dim + 1, shape[dim]);
  writer.add_bytes(4, bytes);
  writer.add_int32(5, label);
  return message;
}

std::string test::floatDatum(const Shape &shape,
                             const std::vector<float> &values, int label) {
  std::string message = datum(shape, "", label);
  for (float value : values)
    protozero::pbf_writer(message).add_float(6, value);
  return message;
}

std::string test::encodedDatum(const std::string &image, int label) {
  std::string message = datum({}, image, label);
  protozero::pbf_writer(message).add_bool(7, true);
  return message;
}

std::string test::meanFile(const Shape &shape,
                           const std::vector<float> &values) {
  std::string message;
  protozero::pbf_writer writer(message);
  writer.add_uint64(1, 1);
  for (uint32_t dim = 0; dim < shape.size(); ++dim)
    writer.add_uint64(dim + 2, shape[dim]);
  writer.add_bytes(5, raw(values));
  return message;
}

std::string test::lmdb(const std::vector<std::string> &records) {
  return writtenBy([&](const char *path) {
    MDB_env *environment = nullptr;
    mdb_env_create(&environment);
    mdb_env_set_mapsize(environment, size_t{1} << 26);
    mdb_env_open(environment, path, MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC,
                 0600);
    // Caffe's tools commit now and then, which leaves older trees in the file.
    for (size_t next = 0; next < records.size();) {
      MDB_txn *transaction = nullptr;
      MDB_dbi database = 0;
      mdb_txn_begin(environment, nullptr, 0, &transaction);
      mdb_dbi_open(transaction, nullptr, 0, &database);
      do {
        std::string name = std::to_string(10'000'000 + next);
        std::string record = records[next];
        MDB_val key{name.size(), name.data()};
        MDB_val value{record.size(), record.data()};
        mdb_put(transaction, database, &key, &value, 0);
        ++next;
      } while (next < records.size() && next % 100 != 0);
      mdb_txn_commit(transaction);
    }
    mdb_env_close(environment);
  });
}

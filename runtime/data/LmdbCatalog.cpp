//===- LmdbCatalog.cpp - Find Caffe's LMDB databases ----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Text.h"
#include "runtime/data/Caffe.h"
#include "runtime/data/Catalog.h"
#include "runtime/data/FileName.h"
#include "runtime/data/ImageArray.h"
#include "runtime/data/Lmdb.h"

#include <bit>

using namespace stan;
using Database = std::shared_ptr<const Lmdb>;

static constexpr bool IsHostBigEndian = std::endian::native == std::endian::big;

static std::string nameRecord(const Lmdb &database, size_t index) {
  return formatText("{}[{}]", database.path(), index);
}

static Datum readRecord(const Lmdb &database, size_t index) {
  return Datum::parse(database.read(index), nameRecord(database, index));
}

namespace {
struct DatumArray : SampleArray {
  explicit DatumArray(const Database &database) : database(database) {
    path = database->path();
    count = database->size();
  }

  Database database;
};

struct DatumLabels : DatumArray {
  explicit DatumLabels(const Database &database) : DatumArray(database) {
    type = {ElementType::Kind::Signed, sizeof(int32_t), IsHostBigEndian};
  }

  void read(const ChunkConsumer &consume) const override {
    for (size_t index = 0; index < count; ++index) {
      int32_t label = readRecord(*database, index).label;
      consume(std::as_bytes(std::span(&label, 1)));
    }
  }
};

/// Of records that are not encoded.
struct DatumElements : DatumArray {
  DatumElements(const Database &database, const Datum &first)
      : DatumArray(database) {
    sampleShape = first.shape;
    if (first.bytes.empty())
      type = {ElementType::Kind::Float, sizeof(float), IsHostBigEndian};
  }

  void read(const ChunkConsumer &consume) const override {
    for (size_t index = 0; index < count; ++index) {
      Datum datum = readRecord(*database, index);
      if (datum.isEncoded || datum.bytes.empty() == type.isByte())
        fail("'{}' is not stored as the first record is; all must be bytes, "
             "floats or encoded images",
             nameRecord(*database, index));
      if (datum.shape != sampleShape)
        fail("'{}' has shape {}, but the first record has {}; make the "
             "database with "
             "--resize_height and --resize_width, or --encoded",
             nameRecord(*database, index), formatShape(datum.shape),
             formatShape(sampleShape));
      consume(type.isByte() ? bytesOf(datum.bytes) : bytesOf(datum.floats));
    }
  }
};
} // namespace

/// Sets the schema's image shape, unless an earlier split has.
static ArrayRef makeInputs(const Database &database, const DataRequest &request,
                           DataSchema &schema) {
  Datum first = readRecord(*database, 0);
  if (!first.isEncoded)
    return std::make_shared<DatumElements>(database, first);
  ImageSource source{database->path(), database->size(),
                     [database](size_t index) {
                       return decodeImage(readRecord(*database, index).bytes,
                                          nameRecord(*database, index));
                     }};
  if (schema.imageShape.empty())
    schema.imageShape = chooseImageShape(source, request.input);
  return makeImageArray(source, schema, request.options.threads);
}

std::optional<Catalog> stan::findDatabases(const DataRequest &request) {
  std::vector<Path> paths = Lmdb::isAt(request.path) ? std::vector{request.path}
                                                     : listFolder(request.path);
  std::erase_if(paths, std::not_fn(Lmdb::isAt));
  if (paths.empty())
    return std::nullopt;

  Catalog catalog(request);
  catalog.hasIndexLabels = true;
  // Caffe reads images with OpenCV, and normalises floats as it does bytes.
  catalog.schema.isBgr = true;
  catalog.schema.inputsAreRaw = true;
  for (const auto &[role, path] : chooseSplits(paths, request)) {
    SplitFiles &split = catalog.getSplit(role);
    auto database = std::make_shared<const Lmdb>(path);
    split.inputs = {makeInputs(database, request, catalog.schema)};
    split.targets = {std::make_shared<DatumLabels>(database)};
  }
  catalog.schema.classNames = readClassNames(request);
  return catalog;
}

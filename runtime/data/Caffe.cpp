//===- Caffe.cpp - Caffe's Datum records and mean files -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Field numbers are those of caffe.proto.
//
//===----------------------------------------------------------------------===//

#include "runtime/data/Caffe.h"

#include "runtime/Text.h"
#include "runtime/data/Element.h"
#include "runtime/data/InputStream.h"

using namespace stan;

#if STAN_HAS_PROTOZERO

#include <protozero/pbf_reader.hpp>

#include <algorithm>

using protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

namespace {
enum class DatumField {
  Channels = 1,
  Height,
  Width,
  Data,
  Label,
  FloatData,
  Encoded
};
enum class BlobField {
  Num = 1,
  Channels,
  Height,
  Width,
  Data,
  Diff,
  Shape,
  DoubleData
};
} // namespace

/// The library only asserts that a field is read as what it is.
static pbf_reader &expect(pbf_reader &reader, Wire type) {
  if (reader.wire_type() != type)
    throw protozero::unknown_pbf_wire_type_exception();
  return reader;
}

static size_t readSize(pbf_reader &reader) {
  return expect(reader, Wire::varint).get_uint64();
}

template <class Range, class T>
static void appendAll(const Range &packed, std::vector<T> &to) {
  for (T value : packed)
    to.push_back(value);
}

// A repeated field may come packed, or one element at a time.

template <class T>
static void appendFloats(pbf_reader &reader, std::vector<T> &to) {
  if (reader.wire_type() == Wire::length_delimited)
    appendAll(reader.get_packed_float(), to);
  else
    to.push_back(expect(reader, Wire::fixed32).get_float());
}

static void appendDoubles(pbf_reader &reader, std::vector<double> &to) {
  if (reader.wire_type() == Wire::length_delimited)
    appendAll(reader.get_packed_double(), to);
  else
    to.push_back(expect(reader, Wire::fixed64).get_double());
}

static Shape readBlobShape(pbf_reader reader) {
  Shape shape;
  while (reader.next(1)) {
    if (reader.wire_type() == Wire::length_delimited)
      appendAll(reader.get_packed_uint64(), shape);
    else
      shape.push_back(readSize(reader));
  }
  return shape;
}

static Datum readDatum(pbf_reader reader) {
  Datum datum;
  while (reader.next()) {
    switch (static_cast<DatumField>(reader.tag())) {
    case DatumField::Channels:
    case DatumField::Height:
    case DatumField::Width: {
      size_t &size = datum.shape[reader.tag() - 1];
      size = readSize(reader);
      break;
    }
    case DatumField::Data:
      datum.bytes = expect(reader, Wire::length_delimited).get_bytes();
      break;
    case DatumField::Label:
      datum.label = expect(reader, Wire::varint).get_int32();
      break;
    case DatumField::FloatData:
      appendFloats(reader, datum.floats);
      break;
    case DatumField::Encoded:
      datum.isEncoded = readSize(reader) != 0;
      break;
    default:
      reader.skip();
    }
  }
  return datum;
}

Datum Datum::parse(std::string_view message, const std::string &name) {
  Datum datum;
  try {
    datum = readDatum(pbf_reader(message.data(), message.size()));
  } catch (const protozero::exception &) {
    fail("'{}' is damaged, or is not a Caffe Datum", name);
  }
  size_t elements =
      datum.bytes.empty() ? datum.floats.size() : datum.bytes.size();
  if (!datum.isEncoded &&
      (elements == 0 || elements != elementCount(datum.shape)))
    fail("'{}' is not a whole Caffe Datum: it has {} elements for the shape {}",
         name, elements, formatShape(datum.shape));
  return datum;
}

static MeanImage readBlob(pbf_reader reader) {
  MeanImage blob;
  Shape legacyShape(4, 1);
  while (reader.next()) {
    switch (static_cast<BlobField>(reader.tag())) {
    case BlobField::Num:
    case BlobField::Channels:
    case BlobField::Height:
    case BlobField::Width: {
      size_t &size = legacyShape[reader.tag() - 1];
      size = readSize(reader);
      break;
    }
    case BlobField::Data:
      appendFloats(reader, blob.values);
      break;
    case BlobField::Shape:
      blob.shape =
          readBlobShape(expect(reader, Wire::length_delimited).get_message());
      break;
    case BlobField::DoubleData:
      appendDoubles(reader, blob.values);
      break;
    default:
      reader.skip();
    }
  }
  if (blob.shape.empty())
    blob.shape = legacyShape;
  return blob;
}

MeanImage stan::readMeanImage(const Path &path) {
  std::string content = readTextFile(path);
  MeanImage mean;
  try {
    mean = readBlob(pbf_reader(content));
  } catch (const protozero::exception &) {
    fail("'{}' is truncated, or is not a Caffe mean file (.binaryproto)",
         path.string());
  }
  if (mean.shape.size() == 4 && mean.shape.front() == 1)
    mean.shape.erase(mean.shape.begin());
  if (mean.shape.size() == 2)
    mean.shape.insert(mean.shape.begin(), 1);
  if (mean.shape.size() == 1)
    mean.shape.resize(3, 1);
  if (mean.shape.size() != 3 || mean.values.empty() ||
      mean.values.size() != elementCount(mean.shape))
    fail("'{}' is not one mean image: it has {} values for the shape {}",
         path.string(), mean.values.size(), formatShape(mean.shape));
  if (!std::ranges::all_of(mean.values, fitsFloat))
    fail("'{}' holds NaN or infinity", path.string());
  return mean;
}

#else

Datum Datum::parse(std::string_view, const std::string &name) {
  failWithoutLibrary(name, "a Caffe Datum", "libprotozero-dev");
}

MeanImage stan::readMeanImage(const Path &path) {
  failWithoutLibrary(path.string(), "a Caffe mean file", "libprotozero-dev");
}

#endif

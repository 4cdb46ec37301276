//===- Prototxt.h - Protocol buffer text, with places -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_CAFFE_PROTOTXT_H
#define STAN_LIB_IMPORT_CAFFE_PROTOTXT_H

#include "caffe.pb.h"
#include "mlir/IR/Diagnostics.h"
#include "stan/Import/Unsupported.h"

#include <google/protobuf/text_format.h>

namespace mlir::stan::caffe {

namespace proto = ::stan_caffe;

/// The number that was typed: 0.01, where a cast would give 0.00999999977.
double widen(float value);

/// A field that caffe.proto does not declare.
struct UnknownField {
  std::string description;
  FileLineColLoc location;
};

class Prototxt;

/// Where a message or a field is written.
class Place {
public:
  /// The place of one of this message's fields, or this place if it is absent.
  /// `index` counts within a repeated field.
  Place at(StringRef field, int index = 0) const;

  FileLineColLoc getLoc() const;
  InFlightDiagnostic emitError() const { return mlir::emitError(getLoc()); }

  /// Those inside this place that have not been taken yet.
  std::vector<UnknownField> takeUnknownFields() const;

private:
  friend Prototxt;
  using Format = google::protobuf::TextFormat;

  Prototxt *file = nullptr;
  Format::ParseLocationRange range;
  /// Null unless this is a message.
  const Format::ParseInfoTree *tree = nullptr;
  const google::protobuf::Descriptor *type = nullptr;
};

/// A text file. It is parsed once, and outlives its places.
class Prototxt {
public:
  Prototxt(const llvm::MemoryBuffer &buffer, MLIRContext &context);

  /// Whether it has any of the fields that a solver cannot do without.
  bool isSolver() const;

  /// Reports the first error in the text, but only records unknown fields.
  FailureOr<Place> parse(google::protobuf::Message &message);

private:
  friend Place;
  /// A line and a column, both from 0.
  using Position = std::pair<int, int>;

  bool noteUnknownField(Position position, StringRef complaint);
  FileLineColLoc locate(Position position) const;

  StringAttr path;
  std::string text;
  SmallVector<StringRef, 0> lines;
  google::protobuf::TextFormat::ParseInfoTree tree;
  std::map<Position, std::string> unknownFields;
};

} // namespace mlir::stan::caffe

#endif // STAN_LIB_IMPORT_CAFFE_PROTOTXT_H

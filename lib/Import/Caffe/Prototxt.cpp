//===- Prototxt.cpp - Protocol buffer text, with places -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Prototxt.h"

#include "stan/Dialect/Stan/Ops.h"
#include "llvm/Support/MemoryBuffer.h"

#include <google/protobuf/io/tokenizer.h>

#include <charconv>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::caffe;
namespace protobuf = google::protobuf;

static constexpr int MostNesting = 64;

double caffe::widen(float value) {
  std::array<char, 32> digits{};
  const char *end = std::to_chars(digits.begin(), digits.end(), value).ptr;
  double wide = value;
  std::from_chars(digits.begin(), end, wide);
  return wide;
}

//===----------------------------------------------------------------------===//
// Place
//===----------------------------------------------------------------------===//

Place Place::at(StringRef field, int index) const {
  const protobuf::FieldDescriptor *found =
      tree ? type->FindFieldByName(field.str()) : nullptr;
  if (!found)
    return *this;
  if (!found->is_repeated())
    index = -1;
  Place inner = *this;
  if (const auto written = tree->GetLocationRange(found, index);
      written.start.line >= 0)
    inner.range = written;
  inner.type = found->message_type();
  inner.tree = inner.type ? tree->GetTreeForNested(found, index) : nullptr;
  return inner;
}

FileLineColLoc Place::getLoc() const {
  return file->locate({range.start.line, range.start.column});
}

std::vector<UnknownField> Place::takeUnknownFields() const {
  auto &fields = file->unknownFields;
  const auto first = fields.lower_bound({range.start.line, range.start.column});
  const auto last = fields.lower_bound({range.end.line, range.end.column});
  std::vector<UnknownField> taken;
  for (const auto &[position, description] : llvm::make_range(first, last))
    taken.push_back({description, file->locate(position)});
  fields.erase(first, last);
  return taken;
}

//===----------------------------------------------------------------------===//
// Prototxt
//===----------------------------------------------------------------------===//

Prototxt::Prototxt(const llvm::MemoryBuffer &buffer, MLIRContext &context)
    : path(StringAttr::get(&context, buffer.getBufferIdentifier())),
      text(buffer.getBuffer()) {
  // The parser counts a tab as up to eight columns, and diagnostics as one.
  bool isIndentation = true;
  for (char &c : text) {
    if (c == '\t' && isIndentation)
      c = ' ';
    isIndentation = c == '\n' || (isIndentation && c == ' ');
  }
  StringRef(text).split(lines, '\n');
}

namespace {
/// Keeps the parser's errors and warnings, in order.
class Complaints final : public protobuf::io::ErrorCollector {
public:
  std::vector<std::pair<std::pair<int, int>, std::string>> list;

private:
  void add(int line, int column, std::string_view message) {
    list.emplace_back(std::pair(line, column), message);
  }

#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int column, absl::string_view message) override {
    add(line, column, message);
  }
  void RecordWarning(int line, int column, absl::string_view message) override {
    add(line, column, message);
  }
#else
  void AddError(int line, int column, const std::string &message) override {
    add(line, column, message);
  }
  void AddWarning(int line, int column, const std::string &message) override {
    add(line, column, message);
  }
#endif
};
} // namespace

/// The fields before any error are set even so.
static auto parseText(const std::string &text, protobuf::Message &message,
                      protobuf::TextFormat::ParseInfoTree *places) {
  Complaints complaints;
  protobuf::TextFormat::Parser parser;
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(MostNesting);
  parser.RecordErrorsTo(&complaints);
  parser.WriteLocationsTo(places);
  if (!parser.ParseFromString(text, &message))
    complaints.list.emplace_back(std::pair(0, 0), "it cannot be parsed");
  return std::move(complaints.list);
}

bool Prototxt::isSolver() const {
  proto::SolverParameter solver;
  parseText(text, solver, nullptr);
  return solver.has_net() || solver.has_net_param() || solver.has_train_net() ||
         solver.has_train_net_param() || solver.has_base_lr() ||
         solver.has_lr_policy() || solver.has_max_iter();
}

FailureOr<Place> Prototxt::parse(protobuf::Message &message) {
  for (const auto &[position, complaint] : parseText(text, message, &tree))
    if (!noteUnknownField(position, complaint))
      return mlir::emitError(locate(position), "this is not valid prototxt: ")
             << StringRef(complaint).rtrim(". ");
  Place whole;
  whole.file = this;
  whole.range = {{0, 0}, {static_cast<int>(lines.size()), 0}};
  whole.tree = &tree;
  whole.type = message.GetDescriptor();
  return whole;
}

static std::string describeField(StringRef typeName, StringRef field) {
  const protobuf::Descriptor *type =
      protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(
          typeName.str());
  SmallVector<StringRef> known;
  for (int i = 0; i < type->field_count(); ++i)
    known.emplace_back(type->field(i)->name());
  const std::string advice = suggest(field, known);
  std::string description =
      ("field " + field + " of " + StringRef(type->name())).str();
  if (StringRef guess = advice; guess.consume_front("; did "))
    description += " (did " + guess.str() + ")";
  return description;
}

/// The parser tells of an unknown field only in words, at the token after it:
/// `Message type "T" has no field named "F".`
bool Prototxt::noteUnknownField(Position position, StringRef complaint) {
  SmallVector<StringRef> parts;
  complaint.split(parts, '"');
  if (parts.size() != 5 || parts[0] != "Message type " ||
      parts[2] != " has no field named ")
    return false;
  auto &[line, column] = position;
  if (const size_t start = lines[line].take_front(column).rfind(parts[3]);
      start != StringRef::npos)
    column = static_cast<int>(start);
  unknownFields[position] = describeField(parts[1], parts[3]);
  return true;
}

FileLineColLoc Prototxt::locate(Position position) const {
  return FileLineColLoc::get(path, position.first + 1, position.second + 1);
}

//===- Checkpoint.cpp - All that a run needs to go on ---------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Checkpoint.h"

#include "runtime/Safetensors.h"
#include "runtime/Text.h"

#include <algorithm>

using namespace stan;

static constexpr const char *Format = "checkpoint";
static constexpr const char *Version = "1";

/// Entry matrices may be larger than the host's memory, so they go in pieces.
static constexpr size_t PieceBytes = size_t{1} << 20;

template <class T>
static std::span<std::byte> scalarBytes(T &value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

static bool isSaved(const Variable &variable) {
  return !variable.isTransient();
}

static std::string tensorName(const Variable &variable) {
  return formatText("{}/{}", variable.roleName(), variable.name);
}

template <class Visitor>
static void forEachEntryPiece(size_t bytes, const Visitor &visit) {
  std::vector<std::byte> piece;
  for (size_t at = 0; at < bytes; at += PieceBytes) {
    piece.resize(std::min(PieceBytes, bytes - at));
    visit(at, std::span(piece));
  }
}

void CheckpointTimer::restart(Clock::time_point start) {
  constexpr double UsualSeconds = 10;
  constexpr double MostShareOfTime = 0.02;
  last = Clock::now();
  double cost = std::chrono::duration<double>(last - start).count();
  interval = std::chrono::duration<double>(
      seconds.value_or(std::max(UsualSeconds, cost / MostShareOfTime)));
}

void stan::saveCheckpoint(const Session &session, const RunState &state,
                          const Path &path, SavedEntries saved,
                          Durability durability) {
  size_t entryBytes = saved == SavedEntries::All ? session.entryBytes() : 0;
  const std::vector<Variable> &variables = session.manifest().variables;
  size_t lineBytes = state.metricLines.size();
  std::vector<TensorEntry> tensors = {{"step", "U64", {}, 8},
                                      {"train_seconds", "F64", {}, 8}};
  for (const Variable &variable : variables)
    if (isSaved(variable))
      tensors.push_back({tensorName(variable), "F32", variable.sourceShape,
                         elementCount(variable.shape) * sizeof(float)});
  tensors.push_back({"entries", "U8", {entryBytes}, entryBytes});
  tensors.push_back({"metric_lines", "U8", {lineBytes}, lineBytes});
  tensors.push_back({"crc32", "U8", {4}, 4});

  AtomicFile file(path);
  file.append(bytesOf(makeSafetensorsHeader(
      tensors, {{"stan_format", Format}, {"stan_version", Version}})));
  uint32_t checksum = 0;
  auto put = [&](std::span<const std::byte> bytes) {
    checksum = checksumOf(bytes, checksum);
    file.append(bytes);
  };
  put(std::as_bytes(std::span(&state.step, 1)));
  put(std::as_bytes(std::span(&state.trainSeconds, 1)));
  for (const Variable &variable : variables)
    if (isSaved(variable))
      put(bytesOf(session.read(variable)));
  forEachEntryPiece(entryBytes, [&](size_t at, std::span<std::byte> piece) {
    session.readEntries(at, piece);
    put(piece);
  });
  put(bytesOf(state.metricLines));
  file.append(scalarBytes(checksum));
  if (durability == Durability::Synced)
    file.commit();
  else
    file.commitWithoutWaiting();
}

namespace {
/// Sums what it reads, so tensors must be read in the order they were written.
class CheckpointReader {
public:
  explicit CheckpointReader(const Path &path)
      : path(path.string()), reader(path) {
    TensorMetadata metadata = reader.metadata();
    if (metadata["stan_format"] != Format)
      fail("'{}' is not a checkpoint", this->path);
    if (metadata["stan_version"] != Version)
      fail("'{}' has version {}, but this trainer reads version {}; resume "
           "with the STAN that wrote it",
           this->path, metadata["stan_version"], Version);
  }

  bool has(const std::string &name) const {
    return reader.tensors().contains(name);
  }

  const TensorEntry &find(const std::string &name) const {
    auto found = reader.tensors().find(name);
    if (found == reader.tensors().end())
      fail("'{}' is damaged, or from another model: it lacks '{}'", path, name);
    return found->second;
  }

  const TensorEntry &find(const std::string &name, size_t bytes) const {
    const TensorEntry &tensor = find(name);
    if (tensor.bytes != bytes)
      fail("'{}' is damaged, or from another model: '{}' has {} bytes, not {}",
           path, name, tensor.bytes, bytes);
    return tensor;
  }

  void read(const TensorEntry &tensor, size_t at, std::span<std::byte> to) {
    reader.read(tensor, at, to);
    checksum = checksumOf(to, checksum);
  }

  void read(const std::string &name, std::span<std::byte> to) {
    read(find(name, to.size()), 0, to);
  }

  std::vector<TensorEntry> tensorsInOrder() const {
    std::vector<TensorEntry> tensors;
    for (const auto &[name, tensor] : reader.tensors())
      tensors.push_back(tensor);
    std::ranges::sort(tensors, {}, &TensorEntry::offset);
    return tensors;
  }

  void skip(const TensorEntry &tensor) {
    std::vector<std::byte> piece;
    for (size_t at = 0; at < tensor.bytes; at += PieceBytes) {
      piece.resize(std::min(PieceBytes, tensor.bytes - at));
      read(tensor, at, piece);
    }
  }

  void verify() const {
    uint32_t stored = 0;
    reader.read(find("crc32", sizeof(stored)), 0, scalarBytes(stored));
    if (stored != checksum)
      fail("'{}' is damaged: its checksum is wrong; delete it to start the run "
           "again",
           path);
  }

private:
  std::string path;
  SafetensorsReader reader;
  uint32_t checksum = 0;
};
} // namespace

uint64_t stan::readCheckpointStep(const Path &path) {
  uint64_t step = 0;
  CheckpointReader(path).read("step", scalarBytes(step));
  return step;
}

RunState stan::loadCheckpoint(Session &session, const Path &path) {
  CheckpointReader reader(path);
  RunState state;
  reader.read("step", scalarBytes(state.step));
  reader.read("train_seconds", scalarBytes(state.trainSeconds));
  for (const Variable &variable : session.manifest().variables) {
    // A metric that the run did not measure starts at zero.
    if (!isSaved(variable) || (variable.role == Variable::Role::Metric &&
                               !reader.has(tensorName(variable))))
      continue;
    std::vector<float> values(elementCount(variable.shape));
    reader.read(tensorName(variable), writableBytesOf(values));
    session.write(variable, values);
  }
  size_t entryBytes =
      reader.find("entries").bytes == 0 ? 0 : session.entryBytes();
  const TensorEntry &entries = reader.find("entries", entryBytes);
  forEachEntryPiece(entryBytes, [&](size_t at, std::span<std::byte> piece) {
    reader.read(entries, at, piece);
    session.writeEntries(at, piece);
  });
  state.metricLines.resize(reader.find("metric_lines").bytes);
  reader.read("metric_lines", writableBytesOf(state.metricLines));
  reader.verify();
  return state;
}

std::string stan::extractWeights(const Path &path) {
  CheckpointReader reader(path);
  std::vector<TensorEntry> parameters;
  std::map<std::string, std::string> bytesByName;
  for (TensorEntry tensor : reader.tensorsInOrder()) {
    const bool isParameter = tensor.name.starts_with("parameter/");
    if (!isParameter && !tensor.name.starts_with("average/")) {
      if (tensor.name != "crc32")
        reader.skip(tensor);
      continue;
    }
    std::string bytes(tensor.bytes, '\0');
    reader.read(tensor, 0, writableBytesOf(bytes));
    tensor.name.erase(0, tensor.name.find('/') + 1);
    if (isParameter)
      parameters.push_back(tensor);
    // An average takes the place of its parameter.
    if (!isParameter || !bytesByName.contains(tensor.name))
      bytesByName[tensor.name] = std::move(bytes);
  }
  reader.verify();
  std::string file = makeWeightsHeader(parameters);
  for (const TensorEntry &parameter : parameters)
    file += bytesByName[parameter.name];
  return file;
}

CheckpointArrays::CheckpointArrays(const Path &path) : path(path.string()) {
  CheckpointReader reader(path);
  for (const TensorEntry &tensor : reader.tensorsInOrder()) {
    if (tensor.name == "step") {
      reader.read(tensor.name, scalarBytes(step));
    } else if (tensor.type == "F32") {
      std::vector<float> &values = arrays[tensor.name];
      values.resize(tensor.bytes / sizeof(float));
      reader.read(tensor.name, writableBytesOf(values));
    } else if (tensor.name != "crc32") {
      reader.skip(tensor);
    }
  }
  reader.verify();
}

bool CheckpointArrays::has(const Variable &variable) const {
  return arrays.contains(tensorName(variable));
}

const std::vector<float> &
CheckpointArrays::valuesOf(const Variable &variable) const {
  auto found = arrays.find(tensorName(variable));
  if (found == arrays.end() ||
      found->second.size() != elementCount(variable.shape))
    fail("'{}' is from another model: it has no '{}' of shape {}", path,
         variable.name, formatShape(variable.sourceShape));
  return found->second;
}

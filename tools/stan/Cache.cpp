//===- Cache.cpp - Trainers, kept by content hash -------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Cache.h"

#include "Bundle.h"
#include "runtime/CacheFolder.h"
#include "runtime/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/xxhash.h"
#include "llvm/TargetParser/Host.h"

#include <fcntl.h>

#include <set>
#include <thread>

namespace fs = std::filesystem;
using namespace stan;

static std::string hashOf(llvm::StringRef text) {
  const auto hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(text));
  return formatText("{:016x}{:016x}", hash.high64, hash.low64);
}

static Path getCacheFolder() {
  if (std::optional<Path> folder = findCacheFolder())
    return *folder;
  fail("there is no folder for compiled trainers; set $STAN_CACHE_DIR");
}

static std::string describeBundle() {
  std::string text;
  for (const BundledFile &file : bundledFiles())
    text.append(file.path).append(hashOf(file.contents));
  return text;
}

/// A home folder may be shared by machines that `-march=native` tells apart.
static std::string describeProcessor() {
  std::set<std::string> features;
  for (const auto &feature : llvm::sys::getHostCPUFeatures())
    if (feature.second)
      features.insert(feature.first().str());
  return llvm::sys::getHostCPUName().str() + llvm::join(features, ",");
}

static std::string describeCommand(const Command &command) {
  return formatText(
      "{} {} {}", llvm::join(command, "\n"), fs::file_size(command.front()),
      fs::last_write_time(command.front()).time_since_epoch().count());
}

/// Comments give lines of the model file, which change with its recipe.
static std::string withoutComments(std::span<const Program> programs) {
  std::string code;
  for (const Program &program : programs)
    for (const llvm::StringRef line : llvm::split(program.kernels, '\n'))
      if (!line.starts_with("//"))
        code.append(line).push_back('\n');
  return code;
}

/// The unit that loads one of several programs by its number.
static std::string printSelector(std::span<const Program> programs) {
  std::string declarations;
  std::string list;
  for (const Program &program : programs) {
    declarations += formatText("const CompiledModel &{}();\n", program.name);
    list += formatText("models::{}, ", program.name);
  }
  return formatText(R"(#include "runtime/Device.h"

namespace stan::models {{
{}}} // namespace stan::models

stan::CompiledModel stan::compiledModel() {{
  static constexpr const CompiledModel &(*Programs[])() = {{{}}};
  return {{"", [](const DeviceOptions &options) {{
    return Programs[options.program]().makeDevice(options);
  }}}};
}}
)",
                    declarations, list);
}

Path stan::getTimingsFile(std::string_view setting) {
  return getCacheFolder() /
         ("timings-" + hashOf(describeBundle() + std::string(setting)) +
          ".json");
}

/// Of the processes that share a cache, one makes an entry and the others wait.
static std::unique_ptr<File> lockEntry(const Path &entry) {
  std::error_code error;
  if (fs::create_directories(entry.parent_path(), error); error)
    fail("cannot create '{}': {}", entry.parent_path().string(),
         error.message());
  auto lock =
      std::make_unique<File>(entry.string() + ".lock", O_WRONLY | O_CREAT);
  while (!lock->tryLock())
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  return lock;
}

/// Makes the directory `entry` anew, unless `isIntact`.
static void ensureEntry(const Path &entry,
                        const std::function<bool()> &isIntact,
                        const std::function<void(const Path &)> &fill) {
  if (isIntact())
    return;
  const auto lock = lockEntry(entry);
  if (isIntact())
    return;
  fs::remove_all(entry);
  makeFolderAtomically(entry, fill);
}

/// Empty if the file cannot be read.
static std::string hashFile(const Path &path) {
  const auto buffer = llvm::MemoryBuffer::getFile(
      path.native(), /*IsText=*/false, /*RequiresNullTerminator=*/false);
  return buffer ? hashOf((*buffer)->getBuffer()) : "";
}

/// The name of an empty file beside `path`, which records its hash.
static Path getHashMarker(const Path &path) {
  return formatText("{}.{}.hash", path.string(), hashFile(path));
}

CachedTrainer::CachedTrainer(std::span<const Program> programs,
                             Command compiler)
    : programs(programs), command(std::move(compiler)),
      mpi(programs.front().needsMpi ? MpiFlags::find() : MpiFlags()),
      root(getCacheFolder() / ("build-" + hashOf(describeBundle()))),
      folder(root / "trainers" /
             hashOf(describeCommand(command) + describeProcessor() +
                    llvm::join(mpi.link, " ") + withoutComments(programs))) {}

bool CachedTrainer::exists() const {
  return llvm::sys::fs::can_execute(executable().native()) &&
         fs::exists(getHashMarker(executable()));
}

Path CachedTrainer::unpackRuntime() const {
  static constexpr std::array Prefixes = {"runtime/", "lib/"};
  const Path runtime = root / "runtime";
  auto isIntact = [&](const BundledFile &file) {
    return std::ranges::none_of(Prefixes, [&](const char *prefix) {
      return file.path.starts_with(prefix) &&
             hashFile(runtime / file.path) != hashOf(file.contents);
    });
  };
  ensureEntry(
      runtime, [&] { return std::ranges::all_of(bundledFiles(), isIntact); },
      [](const Path &temporary) {
        for (const char *prefix : Prefixes)
          unpackBundle(prefix, temporary);
      });
  return runtime;
}

Command CachedTrainer::compileUnits(const Command &compiler,
                                    const Path &runtime,
                                    const Path &directory) const {
  std::vector<std::string> units;
  for (const Program &program : programs)
    units.append_range(
        program.units(std::max<size_t>(1, countJobs() / programs.size())));
  if (programs.size() > 1)
    units.push_back(printSelector(programs));

  Command objects(units.size());
  runJobs(units.size(), [&](size_t unit) {
    const std::string stem = directory / formatText("model{}", unit);
    const std::string source =
        stem + (programs.front().isCuda ? ".cu" : ".cpp");
    writeNewFile(source, units[unit]);
    objects[unit] = stem + ".o";
    Command full = compiler;
    full.append_range(Command{"-I" + runtime.string(), "-c", source});
    runCompiler(full, objects[unit]);
  });
  return objects;
}

Path CachedTrainer::compileRanksMain(const Path &runtime) const {
  Command full = findCppCompiler();
  full.append_range(Command{"-std=c++20", "-O1", "-fPIC"});
  full.append_range(mpi.compile);
  const Path entry = root / ("mpi-" + hashOf(describeCommand(full)));
  const Path object = entry / "main.o";
  ensureEntry(
      entry, [&] { return fs::exists(getHashMarker(object)); },
      [&](const Path &temporary) {
        writeNewFile(temporary / "main.cpp",
                     "#include \"runtime/parallel/Main.cpp\"\n"
                     "#include \"runtime/parallel/Mpi.cpp\"\n"
                     "#include \"runtime/parallel/Watchdog.cpp\"\n");
        full.append_range(
            Command{"-I" + runtime.string(), "-c", temporary / "main.cpp"});
        runCompiler(full, temporary / object.filename());
        writeNewFile(getHashMarker(temporary / object.filename()), "");
      });
  return object;
}

void CachedTrainer::compileInto(const Path &directory) const {
  const Path runtime = unpackRuntime();
  Command full =
      programs.front().isCuda ? addCudaHostCompiler(command) : command;
  const Command objects = compileUnits(full, runtime, directory);
  full.append_range(objects);
  if (programs.front().needsMpi)
    full.push_back(compileRanksMain(runtime));
  for (const BundledFile &file : bundledFiles())
    if (file.path.starts_with("lib/"))
      full.push_back(runtime / file.path);
  for (const Program &program : programs)
    for (const std::string &library : program.libraries)
      full.push_back("-l" + library);
  full.append_range(mpi.link);
  // cuDNN and MPI keep to the system's libstdc++, and not the bundled one.
  full.append_range(Command{"-Xlinker", "--gc-sections", "-Xlinker",
                            "--exclude-libs=libstdc++.a"});
  const Path trainer = directory / executable().filename();
  runCompiler(full, trainer);
  for (const std::string &object : objects)
    fs::remove(object);
  writeNewFile(getHashMarker(trainer), "");
}

void CachedTrainer::build() const {
  ensureEntry(
      folder, [&] { return exists(); },
      [&](const Path &temporary) { compileInto(temporary); });
}

Path CachedTrainer::saveManifest() const {
  const std::string &manifest = programs.front().manifest;
  const std::string hash = hashOf(manifest);
  const Path path = folder / hash / "manifest.json";
  ensureEntry(
      path.parent_path(), [&] { return hashFile(path) == hash; },
      [&](const Path &temporary) {
        writeNewFile(temporary / path.filename(), manifest);
      });
  return path;
}

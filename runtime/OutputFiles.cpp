//===- OutputFiles.cpp - Tells STAN's files from the user's ---------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/OutputFiles.h"

#include "runtime/Text.h"
#include "runtime/data/FileName.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

using namespace stan;
namespace fs = std::filesystem;

namespace {
struct FileSignature {
  std::string_view fileName;
  /// Text that the file has in every version of its format.
  std::string_view marker;
};
} // namespace

static constexpr auto Signatures = std::to_array<FileSignature>({
    {"best.json", R"("retrained")"},
    {"checkpoint.safetensors", R"("stan_format":"checkpoint")"},
    {"config.json", R"("layer_settings")"},
    {"data.json", R"("stored_shape")"},
    {"diverged.txt", "the run diverged: "},
    {"first_trial.json", R"("layer_settings")"},
    {"metrics.jsonl", R"("train_seconds")"},
    {"model.mlir", R"(weights = "weights.safetensors")"},
    {"preprocessing.safetensors", R"("stan_format":"preprocessing")"},
    {"report.html", " by STAN.</footer>"},
    {"search.json", R"("trials_checksum")"},
    {"seeds.json", R"("diverged")"},
    {"test_metrics.json", R"("test_samples")"},
    {"trace.json", R"("measured_us")"},
    {"weights.safetensors", R"("stan_format":"weights")"},
});

/// A safetensors header, which has its file's marker, is at most this long.
static constexpr size_t MaxSearchedBytes = 16'000'000;

bool stan::isWrittenByStan(const Path &path) {
  const auto *signature = std::ranges::find(
      Signatures, path.filename().string(), &FileSignature::fileName);
  if (signature == Signatures.end() || !isReadableFile(path))
    return false;
  const File file(path, O_RDONLY);
  std::string text(std::min(file.size(), MaxSearchedBytes), '\0');
  file.read(0, writableBytesOf(text));
  return text.find(signature->marker) != std::string::npos;
}

void stan::checkReplaceable(const Path &path, bool mayBeFromStan) {
  if (!isPresent(path))
    return;
  // A run's metrics are empty until its first epoch ends.
  std::error_code ignored;
  if (!mayBeFromStan ||
      (fs::file_size(path, ignored) != 0 && !isWrittenByStan(path)))
    fail("the results would replace '{}', which is not from this run; choose "
         "another output directory, or move it",
         path.string());
}

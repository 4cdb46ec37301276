//===- ImageArray.cpp - Images as samples of one shape --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/ImageArray.h"

#include "runtime/Text.h"
#include "runtime/data/Caffe.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <mutex>
#include <thread>
#include <utility>

using namespace stan;

/// Threads meet once a block.
static constexpr size_t DecodedBlockBytes = size_t{16} << 20;
static constexpr size_t MaxProbedImages = 16;

/// Calls `work` with each index below `count`. If calls throw, the failure of
/// the lowest index is thrown again, so that messages do not depend on timing.
static void forEachInParallel(size_t count, size_t threads,
                              const std::function<void(size_t)> &work) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  size_t failedIndex = count;
  std::exception_ptr failure;
  auto drain = [&] {
    for (size_t index = next++; index < count; index = next++) {
      try {
        work(index);
      } catch (...) {
        next = count;
        std::scoped_lock lock(mutex);
        if (index < failedIndex) {
          failedIndex = index;
          failure = std::current_exception();
        }
      }
    }
  };
  std::vector<std::jthread> helpers;
  try {
    while (helpers.size() + 1 < std::min(threads, count))
      helpers.emplace_back(drain);
  } catch (const std::system_error &) { // NOLINT(bugprone-empty-catch)
    // The threads that did start do all of the work.
  }
  drain();
  helpers.clear();
  if (failure)
    std::rethrow_exception(failure);
}

namespace {
struct ImageArray : SampleArray {
  void read(const ChunkConsumer &consume) const override {
    size_t sampleBytes = sampleElements() * type.bytes;
    size_t blockSamples = std::max(threads, DecodedBlockBytes / sampleBytes);
    std::vector<std::byte> block;
    for (size_t first = 0; first < count; first += blockSamples) {
      size_t samples = std::min(blockSamples, count - first);
      block.resize(samples * sampleBytes);
      forEachInParallel(samples, threads, [&](size_t index) {
        fitImage(convertBitDepth(decode(first + index), 8 * type.bytes),
                 sampleShape, isBgr,
                 std::span(block).subspan(index * sampleBytes, sampleBytes));
      });
      consume(block);
    }
  }

  std::function<Image(size_t)> decode;
  bool isBgr = false;
  size_t threads = 1;
};
} // namespace

ArrayRef stan::makeImageArray(ImageSource source, const DataSchema &schema,
                              int threads) {
  auto array = std::make_shared<ImageArray>();
  array->path = source.path.string();
  array->count = source.count;
  array->sampleShape = schema.imageShape;
  array->type = {ElementType::Kind::Unsigned,
                 schema.decisions.imageBitDepth / 8,
                 std::endian::native == std::endian::big};
  array->decode = std::move(source.decode);
  array->isBgr = schema.isBgr;
  array->threads = threads > 0
                       ? static_cast<size_t>(threads)
                       : std::max(1U, std::thread::hardware_concurrency());
  return array;
}

ImageSource ImageSource::fromFiles(const Path &folder,
                                   std::vector<Path> files) {
  size_t count = files.size();
  return {folder, count, [files = std::move(files)](size_t index) {
            return decodeImage(readTextFile(files[index]),
                               files[index].string());
          }};
}

/// A flat input says nothing of height and width, so the images must.
static Shape chooseForFlatInput(const ImageSource &source,
                                const InputSpec &input) {
  Image first = source.decode(0);
  for (size_t channels : {1, 3})
    if (Shape shape = {channels, first.height, first.width};
        input.shape == Shape{elementCount(shape)})
      return shape;
  fail("'{}' holds images, the first of {}x{} pixels, but the model's input "
       "'{}' has shape {}, "
       "not [channels, height, width] or [height, width, channels] with up to "
       "4 channels",
       source.path.string(), first.width, first.height, input.name,
       formatShape(input.shape));
}

/// Some images from all over `source`, without their pixels.
static std::vector<Image> probeImages(const ImageSource &source) {
  std::vector<Image> probes(std::min(source.count, MaxProbedImages));
  for (size_t i = 0; i < probes.size(); ++i) {
    probes[i] = source.decode(i * source.count / probes.size());
    probes[i].pixels = std::vector<uint8_t>();
  }
  return probes;
}

/// The height and width, or zeros if the images differ in them.
static std::pair<size_t, size_t> findCommonSize(std::span<const Image> probes) {
  std::pair size(probes.front().height, probes.front().width);
  for (const Image &image : probes)
    if (std::pair(image.height, image.width) != size)
      return {};
  return size;
}

static Shape findOwnShape(const ImageSource &source) {
  std::vector<Image> probes = probeImages(source);
  bool hasColour = std::ranges::any_of(
      probes, [](const Image &image) { return image.channels >= 3; });
  auto [height, width] = findCommonSize(probes);
  return {hasColour ? 3U : 1U, height, width};
}

size_t stan::findBitDepth(const ImageSource &source) {
  return std::ranges::max(probeImages(source), {}, &Image::bitDepth).bitDepth;
}

Shape stan::chooseImageShape(const ImageSource &source,
                             const InputSpec &input) {
  if (input.shape.empty())
    return findOwnShape(source);
  Shape shape = asImageShape(input.shape);
  if (shape.empty())
    return chooseForFlatInput(source, input);
  if (!input.crop || input.shape.size() != 3)
    return shape;
  const ImageLayout layout(shape);
  auto covers = [&](size_t height, size_t width) {
    return height >= layout.height && width >= layout.width;
  };
  if (input.meanFile)
    if (Shape mean = readMeanImage(*input.meanFile).shape;
        covers(mean[1], mean[2]))
      return layout.getResizedShape(mean[1], mean[2]);
  if (auto [height, width] = findCommonSize(probeImages(source));
      covers(height, width) && height <= 2 * layout.height &&
      width <= 2 * layout.width)
    return layout.getResizedShape(height, width);
  // The margin of ImageNet's recipes, which crop 224 pixels from 256.
  return layout.getResizedShape(layout.height * 8 / 7, layout.width * 8 / 7);
}

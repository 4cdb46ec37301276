//===- DataLayers.cpp - Layers that feed a net ----------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Files.h"
#include "LayerRules.h"
#include "NetBuilder.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::caffe;
using Shape = SmallVector<int64_t>;

/// With the batch, or empty if the layer gives none. A single entry serves for
/// all tops.
static Shape getDeclaredShape(const Layer &layer, int top) {
  auto forTop = [&](const auto &list) {
    using Entry = std::decay_t<decltype(list[0])>;
    const int index = list.size() == 1 ? 0 : top;
    return index < list.size() ? list[index] : Entry();
  };
  if (layer->type() == "Input")
    return llvm::to_vector(forTop(layer->input_param().shape()).dim());
  if (layer->type() == "MemoryData") {
    const proto::MemoryDataParameter &memory = layer->memory_data_param();
    return {memory.batch_size(), memory.channels(), memory.height(),
            memory.width()};
  }
  if (layer->type() != "DummyData")
    return {};
  const proto::DummyDataParameter &dummy = layer->dummy_data_param();
  if (!dummy.shape().empty())
    return llvm::to_vector(forTop(dummy.shape()).dim());
  return {forTop(dummy.num()), forTop(dummy.channels()), forTop(dummy.height()),
          forTop(dummy.width())};
}

int64_t caffe::getBatchSize(const Layer &layer) {
  if (layer->type() == "Data")
    return layer->data_param().batch_size();
  if (layer->type() == "ImageData")
    return layer->image_data_param().batch_size();
  if (layer->type() == "HDF5Data")
    return layer->hdf5_data_param().batch_size();
  const Shape shape = getDeclaredShape(layer, 0);
  return shape.empty() ? 0 : shape.front();
}

/// 0 if the layer does not tell.
static int64_t getDeclaredChannels(const Layer &layer) {
  const proto::TransformationParameter &transform = layer->transform_param();
  if (layer->type() == "ImageData")
    return layer->image_data_param().is_color() ? 3 : 1;
  if (transform.force_color() || layer->data_param().force_encoded_color())
    return 3;
  if (transform.force_gray())
    return 1;
  return transform.mean_value_size() > 1 ? transform.mean_value_size() : 0;
}

/// Of a sample as it is stored, or empty if nothing tells.
static Shape findStoredShape(const Layer &layer, int top,
                             const ImportOptions &options) {
  if (!options.inputShape.empty())
    return llvm::to_vector(options.inputShape);
  if (const Shape shape = getDeclaredShape(layer, top); !shape.empty())
    return llvm::to_vector(llvm::drop_begin(shape));
  const int64_t channels = getDeclaredChannels(layer);
  const proto::ImageDataParameter &images = layer->image_data_param();
  if (images.new_height() > 0)
    return {channels, images.new_height(), images.new_width()};

  const int64_t crop = layer->transform_param().crop_size();
  Shape shape;
  if (options.findSampleShape && (crop == 0 || channels == 0))
    shape = llvm::to_vector(options.findSampleShape());
  if (crop > 0)
    shape = {shape.size() == 3 ? shape.front() : 3, crop, crop};
  if (shape.size() == 3 && channels > 0)
    shape.front() = channels;
  return shape;
}

static FailureOr<Attribute> getMean(NetBuilder &b, const Layer &layer) {
  const proto::TransformationParameter &transform = layer->transform_param();
  const auto values = llvm::map_to_vector(transform.mean_value(), widen);
  if (!transform.has_mean_file()) {
    if (values.size() > 1)
      return Attribute(b.getF64ArrayAttr(values));
    return values.empty() ? Attribute() : b.getF64FloatAttr(values.front());
  }
  if (!values.empty())
    return layer.emitError("transform_param")
           << "takes 'mean_file' or 'mean_value', not both";

  const Place place = layer.place.at("transform_param").at("mean_file");
  if (const auto found = findFile(transform.mean_file(), place)) {
    SmallString<128> path;
    if (!llvm::sys::fs::real_path(*found, path))
      return Attribute(
          b.getDictionaryAttr(b.getNamedAttr("file", b.getStringAttr(path))));
  }
  emitRemark(place.getLoc())
      << "cannot find '" << transform.mean_file()
      << "', so the mean image is measured on the training set, unless --mean "
         "gives one";
  return Attribute(b.getStringAttr("image"));
}

Value caffe::buildInput(NetBuilder &b, const Layer &layer, int top) {
  auto refuse = [&](const Twine &cause) {
    layer.emitError() << cause;
    return nullptr;
  };
  // The others hand over whatever they are given.
  const bool transforms =
      llvm::is_contained({"Data", "ImageData"}, layer->type()) ||
      (layer->type() == "MemoryData" && layer->has_transform_param());
  if (b.getBatchSize() < 1 || b.getBatchSize() > MaxSize)
    return refuse("needs a batch size from 1 to 2^24");
  if (transforms && top > 0)
    return refuse("has labels that a layer computes with; only a loss may");
  if (!transforms && layer->has_transform_param())
    return refuse("has a 'transform_param', but in Caffe only Data, ImageData "
                  "and MemoryData layers apply one");

  Shape shape = findStoredShape(layer, top, b.getOptions());
  if (shape.empty() || llvm::is_contained(shape, 0))
    return refuse("does not give the shape of a sample; add --input-shape, "
                  "such as --input-shape 3x32x32");
  NamedAttrList attributes;
  const proto::TransformationParameter &transform = layer->transform_param();
  if (const int64_t crop = transform.crop_size(); crop > 0) {
    if (shape.size() != 3 || shape[1] < crop || shape[2] < crop)
      return refuse("cannot crop " + formatShape({crop, crop}) +
                    " from samples of " + formatShape(shape));
    const bool isResized = layer->image_data_param().new_height() > 0;
    attributes.push_back(isResized ? b.attr("crop", Shape{shape[1], shape[2]})
                                   : b.flag("crop"));
    shape[1] = shape[2] = crop;
  }
  if (shape.size() == 3 && shape.front() == 3)
    attributes.push_back(b.flag("bgr"));
  if (transform.mirror())
    attributes.push_back(b.flag("flip"));
  attributes.push_back(b.attr("shape", shape));
  if (transforms) {
    const FailureOr<Attribute> mean = getMean(b, layer);
    if (failed(mean))
      return nullptr;
    if (*mean)
      attributes.set("mean", *mean);
    attributes.push_back(b.attr("scale", widen(transform.scale())));
  }
  return b.op<InputOp>({}, attributes, layer->top(top));
}

static LogicalResult translateData(NetBuilder &b, const Layer &layer) {
  for (int top = 0; top < layer->top_size(); ++top)
    b.setTopBlob(top, {.kind = Blob::Kind::Data, .layer = &layer, .top = top});
  return success();
}

ArrayRef<LayerRule> caffe::getDataRules() {
  static constexpr LayerRule Rules[] = {
      {"Data", translateData, LayerRule::None, {1, 2}},
      {"ImageData", translateData, LayerRule::None, {1, 2}},
      {"MemoryData", translateData, LayerRule::None, {1, 2}},
      {"HDF5Data", translateData, LayerRule::None, LayerRule::Many},
      {"DummyData", translateData, LayerRule::None, LayerRule::Many},
      {"Input", translateData, LayerRule::None, LayerRule::Many}};
  return Rules;
}

bool caffe::isDataLayer(const Layer &layer) {
  const LayerRule *rule = findRule(layer->type());
  return rule && rule->translate == translateData;
}

//===- WindowLayers.cpp - Convolution, pooling and LRN --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LayerRules.h"
#include "NetBuilder.h"

#include <google/protobuf/reflection.h>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::caffe;
using Sizes = SmallVector<int64_t, 2>;

namespace {
/// Caffe takes a size for all sides, one for each, or `NAME_h` and `NAME_w`.
struct SizeReader {
  const Layer &layer;
  const google::protobuf::Message &settings;
  size_t sides;

  /// One for each side. `otherwise` is -1 if the size must be given.
  FailureOr<Sizes> read(StringRef field, int64_t otherwise) const;

private:
  Sizes list(const Twine &field) const;
};
} // namespace

Sizes SizeReader::list(const Twine &field) const {
  const auto *found = settings.GetDescriptor()->FindFieldByName(field.str());
  const auto &reflection = *settings.GetReflection();
  if (found && found->is_repeated())
    return llvm::to_vector_of<int64_t, 2>(
        reflection.GetRepeatedFieldRef<uint32_t>(settings, found));
  if (found && reflection.HasField(settings, found))
    return {reflection.GetUInt32(settings, found)};
  return {};
}

FailureOr<Sizes> SizeReader::read(StringRef field, int64_t otherwise) const {
  const StringRef stem = field.split('_').first;
  Sizes sizes = list(field);
  Sizes height = list(stem + "_h");
  Sizes width = list(stem + "_w");
  if (!height.empty() || !width.empty()) {
    // Only padding may be given for a single side.
    if (!sizes.empty() || sides != 2 ||
        (height.size() != width.size() && otherwise != 0))
      return layer.emitError() << "takes '" << field << "', or for images '"
                               << stem << "_h' and '" << stem << "_w'";
    return Sizes{height.empty() ? 0 : height[0], width.empty() ? 0 : width[0]};
  }
  if (sizes.empty() && otherwise < 0)
    return layer.emitError() << "needs a '" << field << "'";
  if (sizes.size() <= 1)
    return Sizes(sides, sizes.empty() ? otherwise : sizes[0]);
  if (sizes.size() != sides)
    return layer.emitError()
           << "has " << sizes.size() << " of '" << field
           << "', but needs one, or one for each of its " << sides << " sides";
  return sizes;
}

/// In the plainest spelling, and not at all if each size is `usual`.
static void setSizes(NetBuilder &b, NamedAttrList &attributes, StringRef name,
                     ArrayRef<int64_t> sizes, int64_t usual = -1) {
  if (!llvm::all_equal(sizes))
    attributes.push_back(b.attr(name, sizes));
  else if (sizes.front() != usual)
    attributes.push_back(b.attr(name, sizes.front()));
}

static LogicalResult refuseShape(const Layer &layer, Value x) {
  return layer.emitError() << "needs images (batch x channels x height x "
                              "width), but its input is "
                           << formatShape(getShape(x));
}

template <class Op>
static LogicalResult translateConvolution(NetBuilder &b, const Layer &layer) {
  const proto::ConvolutionParameter &settings = layer->convolution_param();
  const Value x = b.getBottom(0);
  if (!x)
    return failure();
  if (getShape(x).size() != 3 && getShape(x).size() != 4)
    return refuseShape(layer, x);
  const int64_t filters = settings.num_output();
  const int64_t groups = settings.group();
  if (filters == 0 || groups == 0)
    return layer.emitError("convolution_param")
           << "needs a positive 'num_output' and 'group'";

  const SizeReader reader{layer, settings, getShape(x).size() - 2};
  const FailureOr<Sizes> kernel = reader.read("kernel_size", -1);
  const FailureOr<Sizes> stride = reader.read("stride", 1);
  const FailureOr<Sizes> dilation = reader.read("dilation", 1);
  const FailureOr<Sizes> padding = reader.read("pad", 0);
  if (failed(kernel) || failed(stride) || failed(dilation) || failed(padding))
    return failure();
  NamedAttrList attributes(b.attr("filters", filters));
  setSizes(b, attributes, "kernel", *kernel);
  setSizes(b, attributes, "stride", *stride, 1);
  setSizes(b, attributes, "dilation", *dilation, 1);
  setSizes(b, attributes, "padding", *padding, 0);
  setSizes(b, attributes, "groups", groups, 1);

  const int64_t channels = getShape(x)[1];
  SmallVector<int64_t> weightShape = {filters, channels / groups};
  if (std::is_same_v<Op, ConvTransposeOp>)
    weightShape = {channels, filters / groups};
  llvm::append_range(weightShape, *kernel);
  SmallVector<Learned> blobs = {{weightShape, settings.weight_filler()}};
  if (settings.bias_term())
    blobs.push_back({{filters}, settings.bias_filler()});
  SmallVector<Value> operands = {x};
  if (failed(b.getParameters().attach(layer, blobs, operands, attributes)))
    return failure();
  return b.setTop(b.layerOp<Op>(operands, attributes));
}

static LogicalResult translatePooling(NetBuilder &b, const Layer &layer) {
  const proto::PoolingParameter &settings = layer->pooling_param();
  const Value x = b.getBottom(0);
  if (!x)
    return failure();
  if (getShape(x).size() != 4)
    return refuseShape(layer, x);
  const ArrayRef<int64_t> image = getShape(x).drop_front(2);
  const bool isGlobal = settings.global_pooling();
  const SizeReader reader{layer, settings, 2};
  FailureOr<Sizes> kernel = reader.read("kernel_size", isGlobal ? 0 : -1);
  const FailureOr<Sizes> stride = reader.read("stride", 1);
  const FailureOr<Sizes> padding = reader.read("pad", 0);
  if (failed(kernel) || failed(stride) || failed(padding))
    return failure();
  if (isGlobal) {
    if (*kernel != Sizes{0, 0} || *stride != Sizes{1, 1} ||
        *padding != Sizes{0, 0})
      return layer.emitError("pooling_param")
             << "is global, so it takes no kernel, stride or padding";
    kernel->assign(image.begin(), image.end());
  }

  bool roundsUp = false;
  for (auto [size, taps, step, margin] :
       llvm::zip(image, *kernel, *stride, *padding)) {
    const int64_t slack = size + 2 * margin - taps;
    if (settings.round_mode() != proto::PoolingParameter::CEIL || step == 0 ||
        slack % step == 0)
      continue;
    roundsUp = true;
    // Rounding up gives one window even if it overhangs the whole input.
    if (slack < 0 && slack > -step)
      taps += slack;
    if (*padding == Sizes{0, 0} && (slack / step + 1) * step >= size &&
        slack > 0)
      return layer.emitError("pooling_param")
             << "has a last window that lies outside its input, which Caffe "
                "does not fill; add 'round_mode: FLOOR'";
  }
  NamedAttrList attributes;
  setSizes(b, attributes, "kernel", *kernel);
  if (!isGlobal && *stride != *kernel)
    setSizes(b, attributes, "stride", *stride);
  setSizes(b, attributes, "padding", *padding, 0);
  if (roundsUp)
    attributes.push_back(b.flag("ceil"));
  return b.setTop(settings.pool() == proto::PoolingParameter::MAX
                      ? b.layerOp<MaxPoolOp>(x, attributes)
                      : b.layerOp<AvgPoolOp>(x, attributes));
}

static LogicalResult translateLrn(NetBuilder &b, const Layer &layer) {
  const proto::LRNParameter &settings = layer->lrn_param();
  if (settings.local_size() % 2 == 0)
    return layer.emitError("lrn_param") << "needs an odd 'local_size'";
  NamedAttrList attributes({b.attr("size", int64_t{settings.local_size()}),
                            b.attr("alpha", widen(settings.alpha())),
                            b.attr("beta", widen(settings.beta()))});
  if (settings.norm_region() == proto::LRNParameter::WITHIN_CHANNEL)
    attributes.push_back(b.flag("within_channel"));
  else if (settings.k() != 1)
    attributes.push_back(b.attr("k", widen(settings.k())));
  return b.setTop(b.layerOp<LrnOp>(b.getBottom(0), attributes));
}

ArrayRef<LayerRule> caffe::getWindowRules() {
  static constexpr LayerRule Rules[] = {
      {"Convolution", translateConvolution<ConvOp>},
      {"Deconvolution", translateConvolution<ConvTransposeOp>},
      {"Pooling", translatePooling},
      {"LRN", translateLrn}};
  return Rules;
}

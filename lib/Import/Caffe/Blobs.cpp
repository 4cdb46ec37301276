//===- Blobs.cpp - Caffe's blobs as named weights -------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Blobs.h"

#include "Caffe.h"
#include "Net.h"
#include "stan/Dialect/Stan/Ops.h"

#include <cmath>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::caffe;

std::string caffe::getBlobRole(const proto::LayerParameter &layer, int index) {
  SmallVector<StringRef> roles = {"weight", "bias"};
  if (layer.type() == "BatchNorm")
    roles = {"running_mean", "running_var", "running_count"};
  else if (layer.type() == "Bias" ||
           (layer.type() == "Scale" && layer.bottom_size() > 1))
    roles = {"bias"};
  return std::cmp_less(index, roles.size()) ? roles[index].str()
                                            : "blob" + std::to_string(index);
}

/// Old files give every blob four dimensions, of which the first ones are 1.
static std::vector<int64_t> getBlobShape(const proto::BlobProto &blob,
                                         StringRef layerType, StringRef role) {
  if (!blob.has_num() && !blob.has_channels() && !blob.has_height() &&
      !blob.has_width())
    return {blob.shape().dim().begin(), blob.shape().dim().end()};
  size_t rank = 1;
  if (role == "weight" && layerType.ends_with("onvolution"))
    rank = 4;
  else if (role == "weight" && layerType == "InnerProduct")
    rank = 2;
  std::vector<int64_t> shape = {blob.num(), blob.channels(), blob.height(),
                                blob.width()};
  while (shape.size() > rank && shape.front() == 1)
    shape.erase(shape.begin());
  return shape;
}

/// Caffe stores weighted sums of the statistics, and the sum of the weights.
static LogicalResult averageStatistics(MutableArrayRef<Weight> blobs) {
  if (blobs.size() != 3 || blobs[2].values.size() != 1)
    return failure();
  const float count = blobs[2].values.front();
  for (Weight &sums : blobs.take_front(2))
    for (float &value : sums.values)
      value = count == 0 ? 0 : value / count;
  return success();
}

LogicalResult caffe::addBlobs(const proto::LayerParameter &layer,
                              const Blobs &blobs, Weights &weights,
                              function_ref<InFlightDiagnostic()> emitError) {
  std::vector<Weight> read;
  for (const proto::BlobProto &blob : blobs) {
    const std::string role = getBlobRole(layer, static_cast<int>(read.size()));
    Weight &weight = read.emplace_back();
    weight.shape = getBlobShape(blob, layer.type(), role);
    if (blob.double_data().empty())
      weight.values.assign(blob.data().begin(), blob.data().end());
    else
      weight.values.assign(blob.double_data().begin(),
                           blob.double_data().end());
    if (llvm::any_of(weight.shape, [](int64_t size) { return size < 1; }) ||
        countElements(weight.shape) != std::ssize(weight.values))
      return emitError() << "has " << weight.values.size() << " values for its "
                         << role << ", whose shape is "
                         << formatShape(weight.shape);
  }
  if (layer.type() == "BatchNorm" && !read.empty() &&
      failed(averageStatistics(read)))
    return emitError() << "needs three blobs: means, variances and one number";

  for (auto [index, weight] : llvm::enumerate(read)) {
    const std::string role = getBlobRole(layer, static_cast<int>(index));
    if (!llvm::all_of(weight.values, [](float x) { return std::isfinite(x); }))
      return emitError() << "has a value in its " << role
                         << " that is not finite";
    weights[layer.name() + "." + role] = std::move(weight);
  }
  return success();
}

FailureOr<Weights> caffe::readCaffemodel(StringRef contents, StringRef path,
                                         MLIRContext &context) {
  auto refuse = [&] {
    return emitError(UnknownLoc::get(&context))
           << "cannot read the weights '" << path << "': ";
  };
  proto::NetParameter net;
  if (!net.ParseFromArray(contents.data(), static_cast<int>(contents.size())))
    return refuse() << "it is cut short or damaged, or is not a caffemodel";

  Weights weights;
  auto add = [&](const proto::LayerParameter &layer, const Blobs &blobs) {
    return addBlobs(layer, blobs, weights,
                    [&] { return refuse() << "'" << layer.name() << "' "; });
  };
  for (const proto::LayerParameter &layer : net.layer())
    if (failed(add(layer, layer.blobs())))
      return failure();
  for (const proto::V1LayerParameter &layer : net.layers())
    if (failed(add(upgrade(layer), layer.blobs())))
      return failure();
  if (weights.empty())
    return refuse() << "no layer in it has any; if it is in the V0 format, "
                       "convert it with Caffe's upgrade_net_proto_binary";
  return weights;
}

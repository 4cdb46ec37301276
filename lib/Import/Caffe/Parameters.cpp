//===- Parameters.cpp - Fillers, multipliers and sharing ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Parameters.h"

#include "Blobs.h"
#include "NetBuilder.h"

#include <cmath>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::caffe;
using Filler = proto::FillerParameter;

//===----------------------------------------------------------------------===//
// Fillers
//===----------------------------------------------------------------------===//

bool caffe::isKnownFiller(StringRef type) {
  return llvm::is_contained(
      {"constant", "uniform", "gaussian", "xavier", "msra", "bilinear"}, type);
}

/// For xavier, the bound of a uniform distribution, and for msra, the standard
/// deviation of a normal one.
static Attribute getSpread(Builder &b, const Learned &blob) {
  const bool isXavier = blob.filler.type() == "xavier";
  if (blob.filler.variance_norm() == Filler::FAN_IN)
    return b.getStringAttr(isXavier ? "lecun" : "he");
  auto getFan = [&](size_t axis) {
    return static_cast<double>(countElements(blob.shape)) /
           static_cast<double>(axis < blob.shape.size() ? blob.shape[axis] : 1);
  };
  const double fan = blob.filler.variance_norm() == Filler::FAN_OUT
                         ? getFan(1)
                         : (getFan(0) + getFan(1)) / 2;
  return b.getF64FloatAttr(std::sqrt((isXavier ? 3 : 2) / fan));
}

static NamedAttrList describeFiller(NetBuilder &b, const Learned &blob) {
  const Filler &filler = blob.filler;
  NamedAttrList settings;
  double mean = 0;
  if (filler.type() == "uniform") {
    const double min = widen(filler.min());
    const double max = widen(filler.max());
    settings.push_back(b.attr("uniform", (max - min) / 2));
    mean = (min + max) / 2;
  } else if (filler.type() == "gaussian") {
    settings.push_back(b.attr("normal", widen(filler.std())));
    mean = widen(filler.mean());
    if (filler.sparse() >= 0 && !blob.shape.empty())
      settings.push_back(b.attr(
          "density", filler.sparse() / static_cast<double>(blob.shape[0])));
  } else if (filler.type() == "xavier") {
    settings.set("uniform", getSpread(b, blob));
  } else if (filler.type() == "msra") {
    settings.set("normal", getSpread(b, blob));
  } else {
    settings.push_back(b.attr("constant", widen(filler.value())));
  }
  if (mean != 0)
    settings.push_back(b.attr("mean", mean));
  return settings;
}

/// Each kernel is a tent, with which a deconvolution interpolates.
static Weight fillBilinear(ArrayRef<int64_t> shape) {
  const int64_t side = shape.back();
  const double reach = std::ceil(static_cast<double>(side) / 2);
  auto getHeight = [&](int64_t tap) {
    return 1 - std::abs(static_cast<double>(2 * tap + 1 - side)) / (2 * reach);
  };
  Weight weight{shape.vec(), {}};
  for (const int64_t i : llvm::seq(countElements(shape)))
    weight.values.push_back(
        static_cast<float>(getHeight(i % side) * getHeight(i / side % side)));
  return weight;
}

//===----------------------------------------------------------------------===//
// Parameters
//===----------------------------------------------------------------------===//

LogicalResult Parameters::findShared(const Net &net) {
  for (const Layer &layer : net.layers) {
    for (auto [index, spec] : llvm::enumerate(layer->param())) {
      if (spec.name().empty())
        continue;
      Shared &shared = byName[spec.name()];
      const proto::ParamSpec &earlier = shared.spec;
      if ((spec.has_lr_mult() && earlier.has_lr_mult() &&
           spec.lr_mult() != earlier.lr_mult()) ||
          (spec.has_decay_mult() && earlier.has_decay_mult() &&
           spec.decay_mult() != earlier.decay_mult()))
        return layer.emitError("param", static_cast<int>(index))
               << "shares '" << spec.name()
               << "' with a layer that gives it other multipliers";
      shared.spec.MergeFrom(spec);
      ++shared.uses;
    }
  }
  return success();
}

Parameters::Shared *Parameters::getShared(const Layer &layer, int index) {
  if (index >= layer->param_size())
    return nullptr;
  const auto found = byName.find(layer->param(index).name());
  return found != byName.end() && found->second.uses > 1 ? &found->second
                                                         : nullptr;
}

std::string Parameters::getName(const Layer &layer) const {
  return layer->name() + "." + getBlobRole(layer.fields, count);
}

FailureOr<NamedAttrList> Parameters::takeSettings(const Layer &layer,
                                                  const Learned &blob) {
  if (blob.filler.sparse() != -1 && blob.filler.type() != "gaussian")
    return layer.emitError() << "has a sparse filler that is not gaussian";
  if (blob.filler.type() == "bilinear") {
    if (blob.shape.size() != 4 || blob.shape[2] != blob.shape[3] ||
        countElements(blob.shape) > MaxSize)
      return layer.emitError()
             << "needs square kernels, with at most 2^24 elements in all, for "
                "a bilinear filler, but has "
             << formatShape(blob.shape);
    weights[getName(layer)] = fillBilinear(blob.shape);
  }

  proto::ParamSpec spec;
  if (const Shared *shared = getShared(layer, count))
    spec = shared->spec;
  else if (count < layer->param_size())
    spec = layer->param(count);
  ++count;

  NamedAttrList settings = describeFiller(b, blob);
  if (spec.lr_mult() == 0) {
    settings.push_back(b.flag("frozen"));
    return settings;
  }
  if (spec.lr_mult() != 1)
    settings.push_back(b.attr("lr_scale", widen(spec.lr_mult())));
  if (spec.decay_mult() != 1)
    settings.push_back(b.attr("decay_scale", widen(spec.decay_mult())));
  return settings;
}

Value Parameters::declare(const Layer &layer, const Learned &blob) {
  Shared *shared = getShared(layer, count);
  if (!shared || !shared->value) {
    const std::string name = getName(layer);
    FailureOr<NamedAttrList> settings = takeSettings(layer, blob);
    if (failed(settings))
      return nullptr;
    settings->push_back(b.attr("shape", blob.shape));
    const Value parameter = b.op<ParameterOp>({}, *settings, name);
    if (shared)
      shared->value = parameter;
    return parameter;
  }

  const int index = count++;
  const ArrayRef<int64_t> shape = getShape(shared->value);
  if (shape == ArrayRef(blob.shape))
    return shared->value;
  if (layer->param(index).share_mode() == proto::PERMISSIVE &&
      countElements(shape) == countElements(blob.shape))
    return b.op<ReshapeOp>(shared->value, b.attr("shape", blob.shape));
  layer.emitError("param", index)
      << "needs " << formatShape(blob.shape) << ", but the shared '"
      << shared->spec.name() << "' is " << formatShape(shape);
  return nullptr;
}

LogicalResult Parameters::attach(const Layer &layer, ArrayRef<Learned> blobs,
                                 SmallVectorImpl<Value> &operands,
                                 NamedAttrList &attributes) {
  if (getShared(layer, 0) || getShared(layer, 1)) {
    for (const Learned &blob : blobs)
      operands.push_back(declare(layer, blob));
    return success();
  }
  attributes.push_back(b.flag("bias", false));
  static constexpr StringRef Roles[] = {"weight", "bias"};
  for (auto [role, blob] : llvm::zip(Roles, blobs)) {
    const FailureOr<NamedAttrList> settings = takeSettings(layer, blob);
    if (failed(settings))
      return failure();
    attributes.set(role, settings->getDictionary(b.getContext()));
  }
  return success();
}

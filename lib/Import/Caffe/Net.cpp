//===- Net.cpp - A net's layers, in the current syntax --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Net.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::caffe;
using V1 = proto::V1LayerParameter;

//===----------------------------------------------------------------------===//
// Older syntax
//===----------------------------------------------------------------------===//

static std::string upgradeType(V1::LayerType type) {
  static const std::map<V1::LayerType, StringRef> irregular = {
      {V1::NONE, ""},
      {V1::ABSVAL, "AbsVal"},
      {V1::ARGMAX, "ArgMax"},
      {V1::BNLL, "BNLL"},
      {V1::HDF5_DATA, "HDF5Data"},
      {V1::HDF5_OUTPUT, "HDF5Output"},
      {V1::LRN, "LRN"},
      {V1::MVN, "MVN"},
      {V1::RELU, "ReLU"},
      {V1::SOFTMAX_LOSS, "SoftmaxWithLoss"},
      {V1::TANH, "TanH"}};
  if (const auto found = irregular.find(type); found != irregular.end())
    return found->second.str();
  return llvm::convertToCamelFromSnakeCase(
      StringRef(V1::LayerType_Name(type)).lower(), /*capitalizeFirst=*/true);
}

proto::LayerParameter caffe::upgrade(const V1 &old) {
  proto::LayerParameter layer;
  layer.set_name(old.name());
  layer.set_type(upgradeType(old.type()));
  *layer.mutable_bottom() = old.bottom();
  *layer.mutable_top() = old.top();
  *layer.mutable_include() = old.include();
  *layer.mutable_exclude() = old.exclude();
  *layer.mutable_loss_weight() = old.loss_weight();

  auto getSpec = [&](size_t index) {
    while (std::cmp_less_equal(layer.param_size(), index))
      layer.add_param();
    return layer.mutable_param(static_cast<int>(index));
  };
  for (auto [i, name] : llvm::enumerate(old.param()))
    getSpec(i)->set_name(name);
  for (auto [i, mode] : llvm::enumerate(old.blob_share_mode()))
    getSpec(i)->set_share_mode(static_cast<proto::DimCheckMode>(mode));
  for (auto [i, factor] : llvm::enumerate(old.blobs_lr()))
    getSpec(i)->set_lr_mult(factor);
  for (auto [i, factor] : llvm::enumerate(old.weight_decay()))
    getSpec(i)->set_decay_mult(factor);

  std::vector<const google::protobuf::FieldDescriptor *> fields;
  V1::GetReflection()->ListFields(old, &fields);
  for (const auto *field : fields)
    if (field->message_type() && !field->is_repeated())
      proto::LayerParameter::GetReflection()
          ->MutableMessage(&layer,
                           proto::LayerParameter::descriptor()->FindFieldByName(
                               field->name()))
          ->CopyFrom(V1::GetReflection()->GetMessage(old, field));
  return layer;
}

template <class DataSettings>
static void upgradeTransformation(const DataSettings &old,
                                  proto::LayerParameter &layer) {
  if (old.has_scale())
    layer.mutable_transform_param()->set_scale(old.scale());
  if (old.has_mean_file())
    layer.mutable_transform_param()->set_mean_file(old.mean_file());
  if (old.has_crop_size())
    layer.mutable_transform_param()->set_crop_size(old.crop_size());
  if (old.has_mirror())
    layer.mutable_transform_param()->set_mirror(old.mirror());
}

static FailureOr<Layer> upgradeInputs(const proto::NetParameter &net,
                                      const Place &place) {
  Layer layer{{}, place.at("input"), {}};
  const int inputs = net.input_size();
  if (net.input_dim().empty()
          ? net.input_shape_size() != inputs
          : net.input_dim_size() != 4 * inputs || !net.input_shape().empty())
    return layer.place.emitError()
           << "each 'input' needs one 'input_shape', or else four 'input_dim'";
  layer.fields.set_name(net.input(0));
  layer.fields.set_type("Input");
  *layer.fields.mutable_top() = net.input();
  auto &shapes = *layer.fields.mutable_input_param()->mutable_shape();
  shapes = net.input_shape();
  for (auto [i, size] : llvm::enumerate(net.input_dim()))
    (i % 4 == 0 ? shapes.Add() : &*shapes.rbegin())->add_dim(size);
  return layer;
}

//===----------------------------------------------------------------------===//
// NetDefinition
//===----------------------------------------------------------------------===//

static bool isText(StringRef name) {
  return llvm::json::isUTF8(name) && !name.contains('\0');
}

static LogicalResult complete(Layer &layer) {
  if (layer->type().empty())
    return layer.place.emitError()
           << "the layer has no 'type'; if the net is in the V0 syntax, "
              "convert it with Caffe's upgrade_net_proto_text";
  if (layer->name().empty())
    layer.fields.set_name(layer->top().empty() ? layer->type() : layer->top(0));
  if (layer->top().empty() && StringRef(layer->type()).ends_with("Loss"))
    layer.fields.add_top("(automatic)");
  if (!isText(layer->name()) || !llvm::all_of(layer->top(), isText))
    return layer.place.emitError() << "a name must be UTF-8 text";
  if (!layer->include().empty() && !layer->exclude().empty())
    return layer.emitError("exclude")
           << "takes 'include' or 'exclude' rules, not both";
  upgradeTransformation(layer->data_param(), layer.fields);
  upgradeTransformation(layer->image_data_param(), layer.fields);
  return success();
}

FailureOr<NetDefinition> NetDefinition::read(const proto::NetParameter &net,
                                             const Place &place) {
  if (!net.layer().empty() && !net.layers().empty())
    return place.at("layers").emitError()
           << "a net takes 'layer' or the older 'layers', not both";
  if (!isText(net.name()))
    return place.at("name").emitError() << "a name must be UTF-8 text";
  NetDefinition definition;
  definition.name = net.name();
  definition.place = place;
  definition.state = net.state();
  std::vector<Layer> &layers = definition.layers;

  if (net.input_size() + net.input_dim_size() + net.input_shape_size() > 0) {
    FailureOr<Layer> input = upgradeInputs(net, place);
    if (failed(input))
      return failure();
    layers.push_back(std::move(*input));
  }
  auto add = [&](proto::LayerParameter fields, const Place &written) {
    layers.push_back({std::move(fields), written, written.takeUnknownFields()});
  };
  for (int i = 0; i < net.layer_size(); ++i)
    add(net.layer(i), place.at("layer", i));
  for (int i = 0; i < net.layers_size(); ++i) {
    add(upgrade(net.layers(i)), place.at("layers", i));
    *layers.back().fields.mutable_blobs() = net.layers(i).blobs();
  }
  for (Layer &layer : layers)
    if (failed(complete(layer)))
      return failure();
  return definition;
}

static bool meets(const proto::NetState &state,
                  const proto::NetStateRule &rule) {
  auto isOn = [&](const std::string &stage) {
    return llvm::is_contained(state.stage(), stage);
  };
  return (!rule.has_phase() || rule.phase() == state.phase()) &&
         (!rule.has_min_level() || state.level() >= rule.min_level()) &&
         (!rule.has_max_level() || state.level() <= rule.max_level()) &&
         llvm::all_of(rule.stage(), isOn) &&
         llvm::none_of(rule.not_stage(), isOn);
}

Net NetDefinition::select(proto::Phase phase,
                          const proto::NetState &given) const {
  proto::NetState merged;
  merged.set_phase(phase);
  merged.MergeFrom(state);
  merged.MergeFrom(given);
  auto isMet = [&](const proto::NetStateRule &rule) {
    return meets(merged, rule);
  };
  Net net{name, place, merged.phase(), {}};
  for (const Layer &layer : layers)
    if (layer->include().empty() ? llvm::none_of(layer->exclude(), isMet)
                                 : llvm::any_of(layer->include(), isMet))
      net.layers.push_back(layer);
  return net;
}

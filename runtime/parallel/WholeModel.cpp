//===- WholeModel.cpp - The model that the ranks make up together ---------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/parallel/WholeModel.h"

using namespace stan;

bool stan::isFedBySample(const FeedField &field) {
  return field.name == "sample_ids" || field.name == "sample_rows" ||
         field.name == "entry_rows" || field.name == "sample_weights" ||
         field.name == "loss_weights";
}

size_t stan::countWholeRows(const Variable &variable, const Manifest &whole) {
  const bool isBySample = variable.role == Variable::Role::Metric ||
                          variable.role == Variable::Role::Output;
  return isBySample ? whole.batchSize : variable.wholeRows;
}

static void joinVariables(Manifest &whole) {
  // A beam would have to span the ranks.
  std::erase_if(whole.variables, [](const Variable &variable) {
    return variable.role == Variable::Role::Decoder;
  });
  for (Variable &variable : whole.variables) {
    if (const size_t rows = countWholeRows(variable, whole))
      variable.shape.front() = variable.sourceShape.front() = rows;
    size_t stride = 1;
    for (size_t dim = variable.shape.size(); dim-- > 0;) {
      variable.strides[dim] = stride;
      stride *= variable.shape[dim];
    }
  }
}

static void joinFeeds(Manifest &whole) {
  std::erase_if(whole.feeds, [](const FeedField &field) {
    return field.name == "sample_share";
  });
  whole.feedBytes = 0;
  for (FeedField &field : whole.feeds) {
    field.offset = whole.feedBytes;
    whole.feedBytes +=
        sizeof(float) * (isFedBySample(field) ? whole.batchSize : 1);
  }
}

Manifest stan::joinShards(Manifest own, Sharding sharding, size_t batchSize) {
  Manifest whole = own;
  whole.batchSize = batchSize;
  joinVariables(whole);
  joinFeeds(whole);
  sharding.own = std::make_shared<const Manifest>(std::move(own));
  whole.sharding = std::move(sharding);
  return whole;
}

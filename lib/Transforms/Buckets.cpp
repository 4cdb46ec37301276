//===- Buckets.cpp - Exchanges that travel together -----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Buckets.h"

#include <fmt/format.h>

using namespace mlir;
using namespace mlir::stan;

static void mergeIntoFirst(MutableArrayRef<stank::ExchangeOp> bucket) {
  stank::ExchangeOp first = bucket.front();
  SmallVector<Value> reads, writes;
  SmallVector<Location> sources;
  for (stank::ExchangeOp exchange : bucket) {
    llvm::append_range(reads, exchange.getReads());
    llvm::append_range(writes, exchange.getWrites());
    sources.push_back(exchange.getLoc());
  }
  first.setSummary(fmt::format("all_reduce of {} and {} more, up to {}",
                               first.getTitle().str(), bucket.size() - 1,
                               bucket.back().getTitle().str()));
  first->setOperands(llvm::to_vector(llvm::concat<Value>(reads, writes)));
  first->setLoc(FusedLoc::get(first.getContext(), sources));
  for (stank::ExchangeOp exchange : bucket.drop_front())
    exchange.erase();
}

void stan::emitInBuckets(ArrayRef<stank::ExchangeOp> exchanges,
                         int64_t bucketBytes) {
  SmallVector<stank::ExchangeOp> bucket;
  for (stank::ExchangeOp exchange : exchanges) {
    exchange->moveBefore(exchange->getBlock(), exchange->getBlock()->end());
    if (exchange.getCollective() == Collective::AllReduce &&
        exchange.getNumBytes() < bucketBytes)
      bucket.push_back(exchange);
  }
  if (bucket.size() > 1)
    mergeIntoFirst(bucket);
}

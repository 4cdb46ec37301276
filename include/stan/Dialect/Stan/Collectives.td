//===- Collectives.td - Exchanges between ranks ------------*- tablegen -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STAN_COLLECTIVES_TD
#define STAN_DIALECT_STAN_COLLECTIVES_TD

include "stan/Dialect/Stan/Primitives.td"

// Every rank of a model with a `sharding` runs the same ops on tensors of its
// own. A *share* is one of as many equal runs of rows as there are ranks.
class Stan_CollectiveOp<string mnemonic> : Stan_Anchor<mnemonic> {
  let arguments = (ins StaticShapeTensorOf<[F32]>:$input);
}

def Stan_AllReduceOp : Stan_CollectiveOp<"all_reduce"> {
  let summary = "The sum of every rank's input";
  let description = [{
    If it is `deferred`, it may wait for others to fill a bucket, and its users
    for all the step's other work.
  }];
  let arguments = (ins StaticShapeTensorOf<[F32]>:$input, UnitAttr:$deferred);
}

def Stan_AllGatherOp : Stan_CollectiveOp<"all_gather"> {
  let summary = "Share r of the result is the input of rank r";
}

def Stan_ReduceScatterOp : Stan_CollectiveOp<"reduce_scatter"> {
  let summary = "On rank r, share r of the sum of every rank's input";
}

def Stan_AllToAllOp : Stan_CollectiveOp<"all_to_all"> {
  let summary = "On rank r, share s of the result is share r of rank s's input";
}

#endif // STAN_DIALECT_STAN_COLLECTIVES_TD

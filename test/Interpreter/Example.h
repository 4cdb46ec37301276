//===- Example.h - A few layers on one sample -------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_INTERPRETER_EXAMPLE_H
#define STAN_TEST_INTERPRETER_EXAMPLE_H

#include "test/Interpreter/Checks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace mlir::stan::test {

using Numbers = std::vector<double>;

/// Layers that lead from `%x`, a batch of one sample, to `%y`. Unless they have
/// a `%loss`, it is the squared error of `%y` against zeros.
class Example {
public:
  Example(llvm::StringRef layers, const Tensor &sample)
      : net(write(layers, sample)), store(drawStore(net, 1, 0)) {
    llvm::copy(sample.getValues(), store.tables["x"].getValues().begin());
    feedBatch(store, 1, 0, 1);
  }

  Example &with(const std::string &name, const Numbers &values) {
    Tensor &tensor = store.parameters.contains(name) ? store.parameters[name]
                                                     : store.tables.at(name);
    tensor = Tensor(tensor.getShape(), values);
    return *this;
  }

  Numbers compute(llvm::StringRef layer = "y", Mode mode = Mode::Evaluate) {
    for (const auto &[value, tensor] : net.run(mode, store))
      if (getLayerName(value.getDefiningOp()) == layer)
        return tensor.getValues();
    return {};
  }

  Net net;
  Store store;

private:
  static Net write(llvm::StringRef layers, const Tensor &sample) {
    const char *loss = layers.contains("%loss")
                           ? ""
                           : "%zeros = stan.sub %y, %y\n"
                             "%loss = stan.squared_error %y, %zeros";
    return Net(fmt::format("stan.model \"example\" {{\n"
                           "%x = stan.input {{shape = [{}]}}\n"
                           "{}\n{}\nstan.output %y, %loss }}",
                           fmt::join(sample.getShape(), ", "), layers.str(),
                           loss))
        .after("stan-infer-shapes{batch-size=1}");
  }
};

inline Tensor row(const Numbers &values) {
  return {std::ssize(values), values};
}

inline Tensor strip(const Numbers &values) {
  return {{1, 1, std::ssize(values)}, values};
}

inline Tensor oneToNine() { return {{1, 3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9}}; }

inline testing::AssertionResult gives(const std::string &layer, const Tensor &x,
                                      const Numbers &y) {
  return areClose(Example("%y = stan." + layer, x).compute(), y);
}

} // namespace mlir::stan::test

#endif // STAN_TEST_INTERPRETER_EXAMPLE_H

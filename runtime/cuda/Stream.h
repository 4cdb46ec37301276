//===- Stream.h - The launches of a step, in order --------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A generated step function runs once, to list its launches. The device then
// captures the list into graphs as often as it needs.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_STREAM_H
#define STAN_RUNTIME_CUDA_STREAM_H

#include "runtime/cuda/Libraries.h"
#include "runtime/cuda/LibraryProduct.h"
#include "runtime/cuda/Loop.h"
#include "runtime/cuda/LoopLaunch.h"
#include "runtime/cuda/Map.h"
#include "runtime/cuda/Queues.h"
#include "runtime/cuda/SlicedProduct.h"
#include "runtime/cuda/SlicedRecurrence.h"
#include "runtime/cuda/StepwiseLaunch.h"
#include "runtime/kernel/Stepwise.h"

#include <cstdlib>
#include <cxxabi.h>
#include <initializer_list>
#include <typeinfo>
#include <vector>

namespace stan {

class Stream {
public:
  using StepFunction = void (*)(Stream &);

  Stream(Libraries &libraries, StepFunction step)
      : libraries(libraries), order(libraries.gpu()) {
    step(*this);
    for (size_t number = 0; number < list.size(); ++number)
      order.append(placements[number]);
    order.seal();
  }

  /// These two place the next launch, which otherwise follows the last one of
  /// queue 0.
  Stream &queue(int number) {
    placements[list.size()].queue = number;
    return *this;
  }
  Stream &after(std::initializer_list<size_t> launches) {
    placements[list.size()].after = launches;
    return *this;
  }

  /// Runs independent stages side by side, each spread over the device.
  template <class... Stages>
  void launch() {
    addLaunch</*IsPacked=*/false, Stages...>();
  }

  /// Runs the stages in order, in a block for each sample.
  template <int SharedBytes, class... Stages>
  void stack() {
    addStack</*IsPacked=*/false, SharedBytes, Stages...>();
  }

  /// The same two, with kernels that suit many trials at once.
  struct Packed {
    template <class... Stages>
    void launch() const {
      stream.addLaunch</*IsPacked=*/true, Stages...>();
    }
    template <int SharedBytes, class... Stages>
    void stack() const {
      stream.addStack</*IsPacked=*/true, SharedBytes, Stages...>();
    }

    Stream &stream;
  };
  Packed packed() { return {*this}; }

  /// Runs the whole step, and as many more as it is given: see `stepLoop`.
  template <int Blocks, int SharedBytes, class Holds, class... Phases>
  void loop() {
    list.emplace_back(new LoopLaunch(libraries.gpu(), "the loop",
                                     stepLoop<Blocks, Holds, Phases...>,
                                     {Blocks, StackThreads, SharedBytes}));
  }

  /// Runs a `LibraryProduct`.
  template <class Stage>
  void call() {
    list.push_back(Stage::plan(libraries, nameOf(typeid(Stage))));
  }

  template <class Stage>
  void recurrence() {
    using Algorithm = typename Stage::Algorithm;
    const std::string name = nameOf(typeid(Stage));
    if constexpr (std::is_same_v<Algorithm, Sliced>) {
      using Kernel = SlicedRecurrence<Stage>;
      list.emplace_back(
          new GridLaunch(libraries.gpu(), name, slicedRecurrence<Stage>,
                         {Kernel::Blocks, Kernel::Threads, Kernel::SharedBytes,
                          Kernel::ClusterBlocks}));
    } else {
      using Parts = Stepwise<Stage>;
      using Pass = typename Parts::Pass;
      if constexpr (std::is_base_of_v<Launch, Algorithm>)
        call<LibraryProduct<Role::Forward, typename Stage::Operand,
                            typename Stage::Weights, typename Stage::Dots,
                            NoWindow, Algorithm>>();
      else
        launch<typename Parts::Multiply>();
      list.back() = std::make_unique<StepwiseLaunch>(
          libraries.gpu(), name, passOfRecurrence<Pass>,
          KernelLaunch::Shape{Pass::Blocks, GridThreads, 0}, Parts::Length,
          std::move(list.back()));
    }
  }

  /// Needs runtime/cuda/Nccl.h.
  template <class Stage>
  void exchange() {
    queue(Queues::Link);
    list.push_back(planExchange(Stage(), libraries, nameOf(typeid(Stage))));
  }

  const Queues &queues() const { return order; }
  Launches launches() const { return list; }

private:
  template <bool IsPacked, class... Stages>
  void addLaunch() {
    KernelLaunch::Shape shape = {(Stages::Blocks + ...), GridThreads, 0};
    for (const int bytes : {Stages::ScratchBytes...})
      shape.sharedBytes = bytes > shape.sharedBytes ? bytes : shape.sharedBytes;
    const std::string names = namesOf({&typeid(Stages)...});
    if constexpr (MapCount<Stages...> > 0) {
      using Maps = TensorMaps<MapCount<Stages...>, IsPacked>;
      list.emplace_back(new MappedLaunch<Maps>(
          libraries.gpu(), names, sideBySideWithMaps<Maps, Stages...>, shape,
          describeTensors<Stages...>));
    } else {
      list.emplace_back(
          new GridLaunch(libraries.gpu(), names, sideBySide<Stages...>, shape));
    }
  }

  /// A pack has blocks to spare, and one of two fills the other's waits.
  template <bool IsPacked, int SharedBytes, class... Stages>
  void addStack() {
    constexpr int Bytes =
        SharedBytes + FetchCount<Stages...> * sizeof(uint64_t);
    constexpr int AtOnce = IsPacked && Bytes <= HalfSharedBytes ? 2 : 1;
    list.emplace_back(
        new GridLaunch(libraries.gpu(), namesOf({&typeid(Stages)...}),
                       sampleStack<AtOnce, SharedBytes, Stages...>,
                       {samplesOf<Stages...>(), StackThreads, Bytes}));
  }

  /// Without its namespaces, or `Overlapped`.
  static std::string nameOf(const std::type_info &stage) {
    char *demangled =
        abi::__cxa_demangle(stage.name(), nullptr, nullptr, nullptr);
    const std::string name = demangled ? demangled : stage.name();
    std::free(demangled);
    const size_t first = name.rfind(':') + 1;
    return name.substr(first, name.find('>', first) - first);
  }

  static std::string
  namesOf(std::initializer_list<const std::type_info *> stages) {
    std::string names;
    for (const std::type_info *stage : stages)
      names += (names.empty() ? "" : ", ") + nameOf(*stage);
    return names;
  }

  Libraries &libraries;
  std::vector<std::unique_ptr<Launch>> list;
  /// By the numbers of the launches.
  std::map<size_t, Queues::Placement> placements;
  Queues order;
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_STREAM_H

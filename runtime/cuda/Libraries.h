//===- Libraries.h - What a device's library calls share --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_LIBRARIES_H
#define STAN_RUNTIME_CUDA_LIBRARIES_H

#include "runtime/cuda/Gpu.h"

#include <typeinfo>
#include <vector>

namespace stan {

/// Calls run one at a time, so one workspace and one handle of each library
/// serve them all.
class Libraries {
public:
  explicit Libraries(const Gpu &gpu) : device(gpu) {}

  const Gpu &gpu() const { return device; }

  /// The one `Library`, which is constructed from the GPU on first use.
  template <class Library>
  const Library &get() {
    for (const Entry &entry : loaded)
      if (*entry.type == typeid(Library))
        return *static_cast<const Library *>(entry.library.get());
    const auto library = std::make_shared<Library>(device);
    loaded.push_back({&typeid(Library), library});
    return *library;
  }

  /// Moves the workspace, so it must come before any capture.
  void reserveWorkspace(size_t bytes) {
    if (bytes <= reservedBytes)
      return;
    reserved = device.allocate(bytes);
    reservedBytes = bytes;
  }
  std::byte *workspace() const { return reserved.get(); }

private:
  struct Entry {
    const std::type_info *type;
    std::shared_ptr<const void> library;
  };

  const Gpu &device;
  DeviceBytes reserved;
  size_t reservedBytes = 0;
  std::vector<Entry> loaded;
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_LIBRARIES_H

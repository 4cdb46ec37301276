//===- Agenda.h - The trials of a search, and their schedule ----*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SEARCH_AGENDA_H
#define STAN_RUNTIME_SEARCH_AGENDA_H

#include "runtime/Options.h"
#include "runtime/search/Brackets.h"

namespace stan::search {

struct TrialSpec {
  /// What was drawn for it, by the names in the space.
  Recipe drawn;
  /// These two replace those of the command line.
  Recipe overrides;
  std::map<std::string, double> layerSettings;
  /// The manifests of its model and of the program that trains it. They differ
  /// if the program is padded to other trials' sizes.
  size_t model = 0;
  size_t program = 0;
  /// What `stan train` takes for the values that were drawn.
  std::vector<std::string> flags = {};
};

/// One setting that is searched.
struct Axis {
  std::string name;
  bool isLogarithmic = false;
};

/// `stan tune` makes one, and hands it to the trainer.
struct Agenda {
  std::vector<Bracket> brackets;
  /// The steps in a unit of resource; 0 for an epoch.
  uint64_t resourceSteps = 0;
  /// How many of the best trials are then trained again, densely.
  size_t finalists = 0;
  /// Bracket after bracket. With finalists, their dense twins follow in the
  /// same order.
  std::vector<TrialSpec> trials;
  std::vector<Axis> axes;
  /// A program's is at its `DeviceOptions::program`.
  std::vector<std::string> manifests;
  /// Whether each trial is to become a run folder, and not only the best.
  bool keepsAll = false;

  std::string serialize() const;
  static Agenda parse(std::string_view text);
};

} // namespace stan::search

#endif // STAN_RUNTIME_SEARCH_AGENDA_H

//===- RunConfig.cpp - config.json, the record of a run's settings --------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/RunConfig.h"

#include "runtime/RecipeJson.h"
#include "runtime/Text.h"

#include <nlohmann/json.hpp>

#include <cmath>

using namespace stan;
using nlohmann::json;

static constexpr int ConfigVersion = 1;

static std::string formatChecksum(uint32_t checksum) {
  return formatText("{:08x}", checksum);
}

static json describeInit(const RunPlan &plan) {
  if (plan.initialWeights->empty())
    return nullptr;
  uint32_t checksum = 0;
  for (const auto &[name, values] : *plan.initialWeights)
    checksum = checksumOf(bytesOf(values), checksumOf(bytesOf(name), checksum));
  const std::string &path = plan.options.init;
  return {{"path", path.empty()
                       ? json()
                       : json(std::filesystem::absolute(path).string())},
          {"checksum", formatChecksum(checksum)}};
}

static json describeMean(const RunPlan &plan) {
  if (plan.options.mean.empty() && !plan.manifest.input.meanFile)
    return nullptr;
  return {{"checksum",
           formatChecksum(checksumOf(bytesOf(plan.normalization.shift)))}};
}

static json describe(const RunPlan &plan) {
  const Manifest &model = plan.manifest;
  json config;
  config["version"] = ConfigVersion;
  config["total_steps"] = plan.totalSteps;
  if (plan.isMegaBatchChosen)
    config["mega_batch_chosen"] = true;
  if (plan.isInitFromCheckpoint)
    config["init_from_checkpoint"] = true;
  config["init"] = describeInit(plan);
  config["mean"] = describeMean(plan);
  config["layer_settings"] = plan.settings.layerSettings;
  config["model"]["name"] = model.name;
  config["model"]["defaults"] = model.defaults;
  config["model"]["checksum"] = formatChecksum(model.checksum);

  json &data = config["data"];
  data["path"] = std::filesystem::absolute(plan.options.data).string();
  data["checksum"] = formatChecksum(plan.data.checksum);
  data["train_samples"] = plan.data.trainCount;
  data["val_samples"] = plan.data.validationCount;
  data["val_held_out"] = plan.data.isValidationHeldOut;
  data["val_split"] = plan.data.getValidationName();
  data["test_samples"] = plan.data.testCount;

  json &settings = config["settings"];
  settings["device"] = model.device;
  settings["precision"] = model.precision;
  settings["batch_size"] = model.batchSize;
  settings["optimizer"] = model.optimizer;
  settings["memoize"] = model.memoization();
  if (!model.loss.empty())
    settings["loss"] = model.loss;
  if (!plan.options.normalization.empty())
    settings["normalize"] = plan.options.normalization;
  if (!model.frozen.empty())
    settings["freeze"] = model.frozen;
  for (const auto &[name, value] : plan.settings.inEffect)
    settings[name] = toJson(value);
  settings["no_shuffle"] = !plan.settings.shuffle;
  const std::optional<bool> &dropLast = plan.settings.dropLast;
  settings["drop_last"] = dropLast ? json(*dropLast) : json("auto");
  return config;
}

std::string stan::formatConfig(const RunPlan &plan) {
  // A path need not be UTF-8.
  return describe(plan).dump(2, ' ', false, json::error_handler_t::replace) +
         "\n";
}

void stan::saveDescription(const RunPlan &plan, const RunFolder &folder) {
  writeTextFile(folder.config(), formatConfig(plan));
  // The other files cannot have changed, unless by the user's edits.
  auto isKept = [&](const Path &path) {
    return plan.continuesRun && isPresent(path);
  };
  if (!isKept(folder.schema()))
    plan.data.save(folder.schema());
  if (!plan.manifest.source.empty() && !isKept(folder.model()))
    writeTextFile(folder.model(), plan.manifest.source);
  if (!isKept(folder.preprocessing()))
    plan.normalization.save(plan.data.storedShape, folder.preprocessing());
}

/// Adds a phrase for each key whose value differs between two objects.
template <class Namer>
static void compareObjects(const json &before, const json &now,
                           const Namer &name, std::vector<std::string> &to) {
  json either = before;
  either.update(now);
  for (const auto &entry : either.items()) {
    auto show = [&](const json &object) {
      return object.contains(entry.key()) ? object.at(entry.key()).dump()
                                          : "unset";
    };
    if (show(before) != show(now))
      to.push_back(formatText("{} was {} and is now {}", name(entry.key()),
                              show(before), show(now)));
  }
}

static std::vector<std::string> findChanges(json before, json now) {
  for (json *config : {&before, &now})
    for (const char *length : {"epochs", "steps"})
      config->at("settings").erase(length);

  std::vector<std::string> changes;
  compareObjects(
      before.at("settings"), now.at("settings"),
      [](const std::string &key) { return RecipeKey{key, {}, ""}.flag(); },
      changes);
  auto differs = [&](const char *part) {
    return before[part]["checksum"] != now[part]["checksum"];
  };
  // A flag that is compiled in changes the model's checksum too.
  if (changes.empty() && differs("model"))
    return {"the model has changed"};
  compareObjects(
      before.at("layer_settings"), now.at("layer_settings"),
      [](const std::string &key) { return "--set " + key; }, changes);
  if (differs("data"))
    changes.push_back("--data holds other samples than it did in " +
                      before["data"]["path"].dump());
  if (differs("mean"))
    changes.emplace_back("the mean file, or --mean, has changed");
  if (differs("init") && before["init"]["path"].is_null() &&
      now["init"]["path"].is_null())
    changes.emplace_back("the model's own weights have changed");
  else if (differs("init"))
    changes.push_back(before["init"]["path"].is_null()
                          ? "--init was not given"
                          : "--init gave the weights then in " +
                                before["init"]["path"].dump());
  return changes;
}

/// A file without these fields is of a run that held out by `--seed`, and
/// trained every batch.
static void addImpliedSettings(json &root) {
  json &settings = root.at("settings");
  settings.emplace("drop_last", false);
  if (root.at("data").at("val_held_out").get<bool>())
    settings.emplace("split_seed", settings.at("seed"));
}

/// Gives the file's content to `use`, whose failures to find a field are
/// reported as damage.
template <class User>
static auto withConfig(const Path &config, const User &use) {
  auto limitDepth = [&](int depth, json::parse_event_t, json &) {
    if (depth > 8)
      fail("'{}' is damaged: it is nested too deeply", config.string());
    return true;
  };
  try {
    json root = json::parse(readTextFile(config), limitDepth);
    if (int version = root.at("version"); version != ConfigVersion)
      fail("'{}' has version {}, but this trainer reads version {}; use the "
           "STAN that wrote it",
           config.string(), version, ConfigVersion);
    addImpliedSettings(root);
    return use(root);
  } catch (const json::exception &error) {
    fail("'{}' is damaged: {}", config.string(), error.what());
  }
}

std::map<std::string, double> stan::readLayerSettings(const Path &config) {
  return withConfig(config, [](const json &root) {
    return root.at("layer_settings").get<std::map<std::string, double>>();
  });
}

StoredSampling StoredSampling::read(const Path &config) {
  return withConfig(config, [](const json &root) {
    const json &data = root.at("data");
    const json &settings = root.at("settings");
    StoredSampling stored;
    data.at("train_samples").get_to(stored.trainCount);
    if (data.at("val_held_out").get<bool>())
      stored.heldOut = {stored.trainCount +
                            data.at("val_samples").get<size_t>(),
                        settings.at("split_seed").get<uint64_t>()};
    stored.reservesTestSplit = data.value("test_samples", size_t{0}) > 0;
    if (const json &dropLast = settings.at("drop_last"); dropLast != "auto")
      stored.dropLast = dropLast.get<bool>();
    return stored;
  });
}

uint64_t stan::readTotalSteps(const Path &config) {
  return withConfig(config, [](const json &root) {
    return root.at("total_steps").get<uint64_t>();
  });
}

bool stan::wasInitFromCheckpoint(const Path &config) {
  return withConfig(config, [](const json &root) {
    return root.value("init_from_checkpoint", false);
  });
}

std::optional<int64_t> stan::readStoredDefaults(const Path &directory) {
  const RunFolder files(directory);
  const Path config =
      files.holdsSearch() ? files.firstTrialConfig() : files.config();
  if (std::error_code ignored; files.isSpent() || !exists(config, ignored))
    return std::nullopt;
  return withConfig(config, [](const json &root) {
    return root.at("model").value("defaults", int64_t{1});
  });
}

std::optional<uint64_t> stan::readChosenMegaBatch(const Path &config) {
  return withConfig(config, [&](const json &root) -> std::optional<uint64_t> {
    if (!root.value("mega_batch_chosen", false))
      return std::nullopt;
    double steps = root.at("settings").at("mega_batch");
    if (!findRecipeKey("mega_batch")->accepts(steps))
      fail("'{}' is damaged: its mega-batch is {}", config.string(), steps);
    return static_cast<uint64_t>(steps);
  });
}

uint64_t stan::checkSameRun(const RunPlan &plan, const Path &config) {
  return withConfig(config, [&](const json &before) {
    std::string changes;
    for (const std::string &change : findChanges(before, describe(plan)))
      changes += change + "; ";
    if (!changes.empty())
      fail("cannot resume '{}': {}repeat the run's own command, or choose "
           "another --out",
           plan.options.out, changes);
    return before.at("total_steps").get<uint64_t>();
  });
}

CompiledSettings CompiledSettings::read(const Path &config) {
  return withConfig(config, [](const json &root) {
    const json &settings = root.at("settings");
    return CompiledSettings{
        settings.at("batch_size"),
        settings.at("optimizer"),
        settings.value("loss", ""),
        settings.value("freeze", std::vector<std::string>()),
        settings.contains("clip_norm"),
        settings.at("memoize") == "exact"};
  });
}

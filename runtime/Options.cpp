//===- Options.cpp - The flags of a training run --------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Options.h"

#include "runtime/RunFolder.h"
#include "runtime/Text.h"
#include "runtime/data/DataSchema.h"
#include "runtime/search/Brackets.h"

#include <CLI/CLI.hpp>

using namespace stan;
using Kind = RecipeKey::Kind;

static constexpr int MaxThreads = 4096;
static constexpr int MaxPack = 1024;

DataOptions TrainOptions::dataOptions() const {
  DataOptions options = {label, decimal, threads, dataMemory};
  const RunFolder run(out);
  if (!resume || !(run.holdsRun() || run.holdsSearch()))
    return options;
  if (std::error_code ignored; exists(run.schema(), ignored))
    options.storedDecisions = DataSchema::load(run.schema()).decisions;
  // A search of version 1 has no data.json.
  else if (run.holdsSearch())
    options.storedDecisions.emplace();
  return options;
}

static RecipeValue parseFlag(const RecipeKey &key, const std::string &text) {
  if (std::optional<RecipeValue> value = parseRecipeValue(key, text))
    return *value;
  fail<CLI::ValidationError>("{} must be {}, but is '{}'", key.flag(),
                             key.requirement(), text);
}

static const char *placeholder(Kind kind) {
  switch (kind) {
  case Kind::Count:
  case Kind::PositiveCount:
  case Kind::Size:
    return "N";
  case Kind::RisingDurations:
    return "X,...";
  case Kind::ScheduleName:
    return "NAME";
  default:
    return "X";
  }
}

static CLI::Option *
addValueFlag(CLI::App &app, const RecipeKey &key,
             const std::function<void(const RecipeValue &)> &store) {
  auto parse = [key, store](const std::string &text) {
    store(parseFlag(key, text));
  };
  return app
      .add_option_function<std::string>(key.flag(), parse,
                                        std::string(key.help))
      ->type_name(placeholder(key.kind));
}

static void addRecipeFlag(CLI::App &app, const RecipeKey &key,
                          Recipe &overrides) {
  auto store = [&overrides, &key](const RecipeValue &value) {
    overrides[std::string(key.name)] = value;
  };
  const std::string group = "Recipe (a flag overrides the model's own value)";
  if (!key.isBoolean()) {
    addValueFlag(app, key, store)->group(group);
    return;
  }
  CLI::Option *option =
      app.add_flag_callback(
             key.flag(), [store] { store(1.0); }, std::string(key.help))
          ->group(group);
  if (key.kind == Kind::Toggle)
    app.add_flag_callback(
           key.getNegatedFlag(), [store] { store(0.0); },
           "The opposite of " + key.flag())
        ->excludes(option)
        ->group(group);
}

static void addLayerSetting(const std::string &text, TrainOptions &options) {
  // A layer's name may hold '=', but a number does not.
  size_t equals = text.rfind('=');
  std::optional<double> value;
  if (equals != std::string::npos && equals > 0)
    value = parseNumber(text.substr(equals + 1));
  if (!value)
    fail<CLI::ValidationError>(
        "--set must be NAME=NUMBER, such as drop1.rate=0.3, but is '{}'", text);
  std::string name = text.substr(0, equals);
  if (!options.layerSettings.emplace(name, *value).second)
    fail<CLI::ValidationError>("--set gives '{}' twice", name);
}

static CLI::Option *addPathFlag(CLI::App &app, const std::string &flag,
                                std::string &path, const std::string &help) {
  auto store = [flag, &path](const std::string &text) {
    if (text.empty())
      fail<CLI::ValidationError>("{} must be a path, but is empty", flag);
    path = text;
  };
  return app.add_option_function<std::string>(flag, store, help)
      ->type_name("PATH");
}

template <class Size>
static void addSizeFlag(CLI::App &app, const std::string &flag, Size &size,
                        const std::string &help) {
  auto store = [flag, &size](const std::string &text) {
    const std::optional<size_t> bytes = parseBytes(text);
    if (!bytes)
      fail<CLI::ValidationError>(
          "{} must be a size such as 500MB or 1.5GiB, but is '{}'", flag, text);
    size = size_t{*bytes};
  };
  app.add_option_function<std::string>(flag, store, help)->type_name("SIZE");
}

void stan::addDecimalOption(CLI::App &app,
                            std::optional<DecimalMark> &decimal) {
  auto store = [&decimal](const std::string &text) {
    if (text != "point" && text != "comma")
      fail<CLI::ValidationError>(
          "--decimal must be point or comma, but is '{}'", text);
    decimal = text == "point" ? DecimalMark::Point : DecimalMark::Comma;
  };
  app.add_option_function<std::string>(
         "--decimal", store,
         "A CSV file's decimal mark, if its numbers do not show it")
      ->type_name("point|comma");
}

static void addThreadsFlag(CLI::App &app, int &count) {
  addValueFlag(
      app, {"threads", Kind::PositiveCount, "CPU threads (one per core)"},
      [&count](const RecipeValue &value) {
        double threads = std::get<double>(value);
        if (threads > MaxThreads)
          fail<CLI::ValidationError>("--threads must be at most {}, but is {}",
                                     MaxThreads, threads);
        count = static_cast<int>(threads);
      });
}

void stan::addPredictOptions(CLI::App &app, PredictOptions &options) {
  addPathFlag(app, "--input", options.input,
              "An image, a folder of them, or a NumPy, IDX, CSV or text file")
      ->required();
  addPathFlag(app, "-o,--out", options.out,
              "An .npy or .csv file for the model's outputs")
      ->check([](const std::string &path) -> std::string {
        return path.ends_with(".npy") || path.ends_with(".csv")
                   ? ""
                   : "'" + path + "' must end in .npy or .csv";
      });
  addDecimalOption(app, options.decimal);
  addThreadsFlag(app, options.threads);
  app.add_flag_callback(
      "--no-scale-check", [&options] { options.checksScale = false; },
      "Normalise the inputs as in training, whatever their scale");
  app.add_option("--beam", options.beam,
                 "Hypotheses to keep while decoding tokens (1)")
      ->check(CLI::Range(1, 1 << 24).description(""))
      ->type_name("N");
}

void stan::addTrainOptions(CLI::App &app, TrainOptions &options) {
  addPathFlag(app, "--data", options.data,
              "Image folders, or CSV, NumPy, IDX, CIFAR, LMDB or text data")
      ->required();
  app.add_option("--label", options.label,
                 "The CSV column to predict: a name, or a number from 1")
      ->type_name("COLUMN");
  addDecimalOption(app, options.decimal);
  addPathFlag(app, "--mean", options.mean,
              "Caffe mean file (.binaryproto) to subtract from the inputs");
  addSizeFlag(app, "--data-memory", options.dataMemory,
              "Stream the samples if they need more than this, such as 2GB");
  addSizeFlag(app, "--memo-memory", options.memoMemory,
              "Spill the entry matrices, or choose a mega-batch, if they need "
              "more than this on the device");
  addSizeFlag(app, "--memo-cache", options.memoCache,
              "The most that the cache keeps of the tables of --memoize exact "
              "(10GB)");
  addPathFlag(app, "--out", options.out, "Folder for the run's results")
      ->required();
  addPathFlag(app, "--init", options.init,
              "Weights to start from: safetensors, or for stan train also ONNX "
              "or a caffemodel");
  app.add_flag_callback(
      "--resume", [&options] { options.resume = true; },
      "Continue the run in --out from its checkpoint");
  app.add_flag_callback(
      "--explain", [&options] { options.explains = true; },
      "First print each launch and the schedule, and write trace.json");
  addValueFlag(app,
               {"checkpoint_seconds", Kind::NonNegative,
                "Time between checkpoints (10, or longer if they are slow)"},
               [&options](const RecipeValue &value) {
                 options.checkpointSeconds = std::get<double>(value);
               });
  addValueFlag(app,
               {"rank_timeout", Kind::NonNegative,
                "Seconds until a silent rank ends the job (120; 0 for never)"},
               [&options](const RecipeValue &value) {
                 options.rankTimeout = std::get<double>(value);
               });
  addThreadsFlag(app, options.threads);
  app.add_option("--seeds", options.seeds,
                 "Make N runs at once, from --seed on, and report their mean "
                 "and spread")
      ->check(CLI::Range(size_t{2}, search::MostTrials).description(""))
      ->type_name("N")
      ->excludes("--explain");
  app.add_option("--pack", options.pack,
                 "The most trials to run at once (what suits the device)")
      ->check(CLI::Range(1, MaxPack).description(""))
      ->type_name("N");
  app.add_option_function<std::vector<std::string>>(
         "--set",
         [&options](const std::vector<std::string> &texts) {
           for (const std::string &text : texts)
             addLayerSetting(text, options);
         },
         "A layer's own setting, such as drop1.rate=0.3")
      ->type_name("NAME=X")
      ->allow_extra_args(false);

  for (const RecipeKey &key : recipeKeys())
    addRecipeFlag(app, key, options.overrides);
  app.get_option("--epochs")->excludes(app.get_option("--steps"));
}

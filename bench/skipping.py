#!/usr/bin/env python3
"""Judge ways to skip samples, and time the fast CIFAR-10 recipe beside PyTorch.

It needs a GPU, and writes results.json and tables.md. The exit status is 1 if a part fails or
misses its target. docs/skipping.md has the method.
"""

import argparse
import math
import shutil
import statistics
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import harness
import memo_data
import peers
from catalog import ROOT
from processes import run
from results import Results, Row
from tables import number, table
from trainers import read_metrics

RECIPE = ROOT / "examples" / "cifar10_fast.mlir"
LEAST_SPEEDUP, LEAST_ACCURACY = 1.3, 0.93
RECIPE_EPOCHS, RUN_SECONDS = 100, 1800
DENSE, LONGER = "dense", f"dense, {LEAST_SPEEDUP} times as long"
AT_RANDOM = ", at random"
WARMUP, REUSE, COOLDOWN = 4, 3, 0.125
# Recording and selecting make a step about this many times as long.
OVERHEAD = 1.01


@dataclass(frozen=True)
class Design:
    hard: float
    threshold: float

    def flags(self) -> str:
        return (
            f"--memoize samples --memo-hard {self.hard} --memo-threshold {self.threshold} "
            f"--memo-warmup {WARMUP} --memo-reuse {REUSE} --memo-cooldown {COOLDOWN}"
        )

    def at_random(self) -> "Design":
        return Design(0, self.skipped())

    def skipped(self) -> float:
        return (1 - self.hard) * self.threshold

    def cost(self, epochs: int) -> float:
        """In dense epochs."""
        in_periods = max(0, epochs - WARMUP - math.ceil(COOLDOWN * epochs))
        reusing = in_periods - math.ceil(in_periods / (1 + REUSE))
        return epochs - reusing * self.skipped()

    def fit_epochs(self, budget: float) -> int:
        """The most that cost no more than `budget`."""
        epochs = 1
        while self.cost(epochs + 1) <= budget:
            epochs += 1
        return epochs


DESIGNS = {
    "hardest half": Design(0.5, 1),
    "hardest third": Design(0.33, 1),
    "hardest quarter and a draw": Design(0.25, 0.5),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="for the results")
    add("--cifar", type=Path, required=True, metavar="DIR", help="has CIFAR-10's batches or images")
    add("--sections", nargs="+", choices=("judge", "recipe"), default=["judge", "recipe"])
    add("--designs", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    add("--model", type=Path, default=RECIPE, metavar="FILE", help="to judge (the recipe's net)")
    add("--epochs", type=int, default=24, metavar="N", help="of the judge's dense run (24)")
    add("--cutout", type=int, default=8, metavar="N", help="of the judged runs (8)")
    add("--seeds", type=int, default=5, metavar="N", help="of each judged run (5)")
    add("--first-seed", type=int, default=0, metavar="N", help="of each judged run (0)")
    add("--recipe-seeds", type=int, default=3, metavar="N", help="(3)")
    add("--stan", type=Path, default=ROOT / "build" / "bin" / "stan", metavar="FILE")
    arguments = parser.parse_args()
    harness.check_paths(parser, (arguments.stan, arguments.cifar, arguments.model), arguments.out)
    return arguments


class Contest:
    def __init__(self, arguments: argparse.Namespace, results: Results, scratch: Path) -> None:
        self.arguments, self.results, self.scratch = arguments, results, scratch
        (scratch / "data").mkdir()
        self.data = memo_data.save(memo_data.read_cifar(arguments.cifar, None), scratch / "data")

    def train(self, model: Path, seed: int, *flags: object) -> Row:
        out = self.scratch / "run"
        shutil.rmtree(out, ignore_errors=True)
        command = [self.arguments.stan, "train", model, "--data", self.data, "--out", out]
        command += ["--device", "cuda", "--checkpoint-seconds", RUN_SECONDS, "--seed", seed]
        run([*command, *flags], self.scratch / "log", RUN_SECONDS)
        end = read_metrics(out)[-1]
        scores = {"seconds": end["train_seconds"], "accuracy": end["val_accuracy"]}
        return {"seed": seed, "epochs": end["epoch"], **scores}

    def judge(self, name: str, epochs: int, flags: str = "") -> None:
        common = ["--epochs", epochs, "--flip", "--crop-padding", 4]
        common += ["--cutout", self.arguments.cutout]
        first = self.arguments.first_seed
        for seed in range(first, first + self.arguments.seeds):
            row = self.train(self.arguments.model, seed, *common, *flags.split())
            self.results.add("judge", {"run": name, **row})

    def time_recipe(self) -> None:
        seeds = self.arguments.recipe_seeds
        words = [self.data, RECIPE_EPOCHS, seeds]
        worker = peers.start_worker("torch_cifar.py", words, self.scratch)
        # Both compile at once.
        self.train(RECIPE, 0, "--steps", 1)
        for row in peers.take_turns([worker], RUN_SECONDS)[0]["runs"]:
            self.results.add("recipe", {"run": "PyTorch", **row})
        for seed in range(seeds):
            row = self.train(RECIPE, seed, "--epochs", RECIPE_EPOCHS)
            self.results.add("recipe", {"run": "STAN", **row})


def values_of(results: Results, kind: str, name: str, key: str) -> list[float]:
    return [row[key] for row in results.find(kind, {"run": name})]


def mean_of(results: Results, kind: str, name: str, key: str) -> float:
    return statistics.mean(values_of(results, kind, name, key))


def render(results: Results, kind: str, title: str) -> str:
    rows = []
    for name in dict.fromkeys(row["run"] for row in results.find(kind)):
        runs = results.find(kind, {"run": name})
        scores = [100 * row["accuracy"] for row in runs]
        spread = f" ± {statistics.stdev(scores):.2f}" if len(scores) > 1 else ""
        seconds = number(mean_of(results, kind, name, "seconds"))
        rows.append([name, runs[0]["epochs"], seconds, f"{statistics.mean(scores):.2f}{spread}"])
    return table(title, ["run", "epochs", "seconds", "test accuracy, %"], rows)


def clearly_beats(results: Results, name: str, rival: str) -> bool:
    """By twice the standard error of the difference, which takes two seeds of each."""
    ours, theirs = (values_of(results, "judge", each, "accuracy") for each in (name, rival))
    if min(len(ours), len(theirs)) < 2:
        return False
    error = math.sqrt(sum(statistics.variance(scores) / len(scores) for scores in (ours, theirs)))
    return statistics.mean(ours) - statistics.mean(theirs) > 2 * error


def wins(results: Results, name: str) -> bool:
    # Where accuracy has levelled off, any shorter run matches the longer one.
    if not all(clearly_beats(results, name, rival) for rival in (DENSE, name + AT_RANDOM)):
        return False
    seconds = partial(mean_of, results, "judge", key="seconds")
    accuracy = partial(mean_of, results, "judge", key="accuracy")
    return LEAST_SPEEDUP * seconds(name) <= seconds(LONGER) and accuracy(name) >= accuracy(LONGER)


def find_misses(results: Results) -> list[str]:
    misses = []
    is_judged = results.find("judge", {"run": LONGER})
    if is_judged and not any(wins(results, name) for name in DESIGNS):
        misses.append(f"no design gains a factor of {LEAST_SPEEDUP} over dense training")
    is_timed = results.find("recipe", {"run": "STAN"})
    if is_timed and mean_of(results, "recipe", "STAN", "accuracy") < LEAST_ACCURACY:
        misses.append(f"the recipe ends below {LEAST_ACCURACY:.0%}")
    return misses


def main() -> int:
    arguments = parse_arguments()
    results = harness.start_results(arguments)
    with harness.scratch_folder() as scratch:
        contest = Contest(arguments, results, scratch)
        if "judge" in arguments.sections:
            epochs = arguments.epochs
            longer = math.ceil(LEAST_SPEEDUP * epochs)
            runs = {DENSE: (epochs, ""), LONGER: (longer, "")}
            for name in arguments.designs:
                design = DESIGNS[name]
                length = design.fit_epochs(longer / LEAST_SPEEDUP / OVERHEAD)
                runs[name] = length, design.flags()
                runs[name + AT_RANDOM] = length, design.at_random().flags()
            for name, (length, flags) in runs.items():
                with results.part(name):
                    contest.judge(name, length, flags)
        if "recipe" in arguments.sections:
            with results.part("the recipe"):
                contest.time_recipe()
    lines = [render(results, "judge", "The judge"), render(results, "recipe", "The recipe")]
    return harness.finish(results, lines, find_misses(results))


if __name__ == "__main__":
    sys.exit(main())

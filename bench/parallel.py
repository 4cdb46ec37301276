#!/usr/bin/env python3
"""Time ranks and streams, beside the scheduler's predictions. Writes results.json and tables.md.

The exit status is 1 if a part fails or misses its target. docs/parallel.md has the method.
"""

import argparse
import itertools
import json
import statistics
import sys
import tempfile
from pathlib import Path

import harness
import numpy as np
from catalog import BENCH, ROOT
from processes import run
from results import Results
from trainers import read_metrics

SECTIONS = ("predictions", "ranks", "streams")
SCHEMES = ("data", "hybrid", "model")
LEAST_SPEEDUP = {"cifar10_quick": 1.7}
# Each has the shape of a sample, and the steps of an epoch at a batch of 100.
RANKED_NETS = {
    "cifar10_quick": ((3, 32, 32), 10),
    "lenet": ((1, 28, 28), 40),
    "mlp": ((784,), 200),
}
PREDICTED_NETS = {
    "AlexNet": BENCH / "nets" / "alexnet.mlir",
    "ResNet-18": ROOT / "examples" / "resnet18.mlir",
}
PREDICTED_RANKS = (2, 4, 8, 16, 32, 64)
PREDICTED_BATCH = 256
STREAMS = (1, 2, 4)
GOOGLENET_BATCH = 32
RUN_SECONDS = 1200
EPOCHS, ROUNDS = 4, 3


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="for the results")
    add("--sections", nargs="+", choices=SECTIONS, default=["predictions", "ranks"])
    add("--googlenet", type=Path, metavar="FILE", help="Caffe's train_val.prototxt, for streams")
    add("--stan", type=Path, default=ROOT / "build" / "bin" / "stan", metavar="FILE")
    arguments = parser.parse_args()
    if "streams" in arguments.sections and not arguments.googlenet:
        parser.error("the section 'streams' needs --googlenet")
    harness.check_paths(parser, (arguments.stan, arguments.googlenet), arguments.out)
    return arguments


class Jobs:
    def __init__(self, stan: Path, results: Results, scratch: Path) -> None:
        self.stan, self.results, self.scratch = stan, results, scratch

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def make_noise(self, samples: int, shape: tuple[int, ...]) -> Path:
        folder, draw = self.new_folder(), np.random.default_rng(0).integers
        for split, count in (("train", samples), ("val", 10)):
            np.save(folder / f"{split}_x.npy", draw(256, size=(count, *shape), dtype="u1"))
            np.save(folder / f"{split}_y.npy", draw(10, size=count, dtype="u1"))
        return folder

    def predict(self, model: Path, *flags: object) -> float:
        """In microseconds, when the last launch of a training step is to end."""
        folder = self.new_folder()
        run([self.stan, "build", model, "-o", folder / "p", *flags], folder / "log", RUN_SECONDS)
        source = next((folder / "p").glob("model.c*")).read_text()
        manifest = json.loads(source.partition('Manifest[] = R"(')[2].partition(')";')[0])
        return max(launch["finish_ns"] for launch in manifest["launches"]) / 1e3

    def time(self, launcher: list[object], model: Path, data: Path, *flags: object) -> float:
        """In microseconds: the median step, over the epochs after the first."""
        folder = self.new_folder()
        command = [*launcher, self.stan, "train", model, "--data", data, "--out", folder / "run"]
        run([*command, "--epochs", EPOCHS, "--lr", 1e-5, *flags], folder / "log", RUN_SECONDS)
        return 1e6 * statistics.median(
            (now["train_seconds"] - then["train_seconds"]) / (now["step"] - then["step"])
            for then, now in itertools.pairwise(read_metrics(folder / "run"))
        )

    def predict_gpus(self, net: str) -> None:
        flags = ("--cuda-arch", 90, "--batch-size", PREDICTED_BATCH)
        alone = self.predict(PREDICTED_NETS[net], *flags)
        for scheme, ranks in itertools.product(SCHEMES, PREDICTED_RANKS):
            us = self.predict(PREDICTED_NETS[net], *flags, "--ranks", ranks, "--parallel", scheme)
            row = {"net": net, "scheme": scheme, "ranks": ranks}
            self.results.add("prediction", {**row, "us": us, "speedup": alone / us})

    def time_ranks(self, net: str) -> None:
        shape, steps = RANKED_NETS[net]
        model, data = ROOT / "examples" / f"{net}.mlir", self.make_noise(100 * steps, shape)
        common = ("--device", "cpu", "--batch-size", 100)
        times: dict[str, list[float]] = {name: [] for name in ("alone", *SCHEMES)}
        for _, name in itertools.product(range(ROUNDS), times):
            launcher: list[object] = ["mpirun", "-n", 2, "--bind-to", "core"]
            scheme = ["--parallel", name]
            if name == "alone":
                launcher, scheme = [], []
            times[name].append(self.time(launcher, model, data, *common, "--threads", 1, *scheme))
        for name, each in times.items():
            sharding = () if name == "alone" else ("--ranks", 2, "--parallel", name)
            row = {"net": net, "scheme": name, "us": statistics.median(each)}
            self.results.add("ranks", {**row, "predicted": self.predict(model, *common, *sharding)})

    def time_streams(self, model: Path) -> None:
        data = self.make_noise(40 * GOOGLENET_BATCH, (3, 224, 224))
        for streams in STREAMS:
            flags = ("--device", "cuda", "--batch-size", GOOGLENET_BATCH, "--streams", streams)
            row = {"streams": streams, "us": self.time([], model, data, *flags)}
            self.results.add("streams", {**row, "predicted": self.predict(model, *flags)})


def format_table(header: list[str], rows: list[list[str]]) -> list[str]:
    lines = [header, ["---"] * len(header), *rows]
    return [*(f"| {' | '.join(cells)} |" for cells in lines), ""] if rows else []


def render_predictions(results: Results) -> list[str]:
    rows = [
        [net, f"`{scheme}`", *(f"{row['speedup']:.2f}" for row in found)]
        for net, scheme in itertools.product(PREDICTED_NETS, SCHEMES)
        if (found := results.find("prediction", {"net": net, "scheme": scheme}))
    ]
    return format_table(["net", "scheme", *(f"{n} GPUs" for n in PREDICTED_RANKS)], rows)


def compare(row: dict[str, float], base: dict[str, float]) -> list[str]:
    return [
        f"{row['us'] / 1e3:.3g}",
        f"{row['predicted'] / 1e3:.3g}",
        f"{row['predicted'] / row['us'] - 1:+.0%}",
        f"{base['us'] / row['us']:.2f}",
        f"{base['predicted'] / row['predicted']:.2f}",
    ]


COMPARED = ["step, ms", "predicted", "error", "speed-up", "predicted"]


def render_ranks(results: Results, misses: list[str]) -> list[str]:
    rows = []
    for row in results.find("ranks"):
        alone = results.first("ranks", {"net": row["net"], "scheme": "alone"})
        name = "one process" if row is alone else f"`{row['scheme']}`"
        rows.append([row["net"], name, *compare(row, alone)])
        least = LEAST_SPEEDUP.get(row["net"], 0)
        if row["scheme"] == "data" and alone["us"] < least * row["us"]:
            misses.append(f"{row['net']}: two ranks are under {least} times as fast as one")
    return format_table(["net", "scheme", *COMPARED], rows)


def render_streams(results: Results, misses: list[str]) -> list[str]:
    found = results.find("streams")
    if found and min(found, key=lambda row: row["us"])["streams"] == 1:
        misses.append("GoogLeNet: more streams are no faster than one")
    rows = [[str(row["streams"]), *compare(row, found[0])] for row in found]
    return format_table(["streams", *COMPARED], rows)


def main() -> int:
    arguments = parse_arguments()
    results = harness.start_results(arguments)
    with harness.scratch_folder() as scratch:
        jobs = Jobs(arguments.stan, results, scratch)
        for net in PREDICTED_NETS if "predictions" in arguments.sections else ():
            with results.part(f"predictions for {net}"):
                jobs.predict_gpus(net)
        for net in RANKED_NETS if "ranks" in arguments.sections else ():
            with results.part(f"ranks of {net}"):
                jobs.time_ranks(net)
        if "streams" in arguments.sections:
            with results.part("streams"):
                jobs.time_streams(arguments.googlenet)
    misses: list[str] = []
    lines = [
        *render_predictions(results),
        *render_ranks(results, misses),
        *render_streams(results, misses),
    ]
    return harness.finish(results, lines, misses)


if __name__ == "__main__":
    sys.exit(main())

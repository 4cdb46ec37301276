#!/usr/bin/env python3
"""Time --memoize exact against off on a frozen backbone, and write results.json and tables.md.

The images are noise, and without --model so are the weights, which makes no difference to the time.
The exit status is 1 if a run fails, or if it misses a target. With --flip, speed has none.
"""

import argparse
import json
import shutil
import statistics
import sys
import time
from pathlib import Path

import harness
import memo_data
import numpy as np
from catalog import ROOT
from processes import run
from results import Results, Row
from trainers import read_metrics

LEAST_SPEEDUP, MOST_FP32_ERROR = 10, 1e-5
RUN_SECONDS = 3600
SAMPLES = {"cuda": 50_000, "cpu": 512}
PRECISIONS = {"cuda": ["bf16", "fp32"], "cpu": ["fp32"]}
# The last finds the table that the one before it left.
MODES = {"off": "off", "exact": "exact", "exact again": "exact"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="for the results")
    add("--device", choices=SAMPLES, default="cuda")
    add("--precision", nargs="+", choices=PRECISIONS["cuda"], help="(all that suit the device)")
    add("--model", type=Path, default=ROOT / "examples" / "resnet18.mlir", metavar="FILE")
    add("--size", type=int, default=32, metavar="N", help="of the model's images (32)")
    add("--freeze", default="..layer4", metavar="NAMES", help="(..layer4)")
    add("--flip", action="store_true", help="augment, so that the table has two rows a sample")
    add("--samples", type=int, metavar="N", help=f"to train on, and a tenth more ({SAMPLES})")
    add("--epochs", type=int, default=20, metavar="N", help="(20)")
    add("--repeats", type=int, default=3, metavar="N", help="to take the median of (3)")
    add("--threads", type=int, metavar="N", help="(all cores)")
    add("--stan", type=Path, default=ROOT / "build" / "bin" / "stan", metavar="FILE")
    arguments = parser.parse_args()
    harness.check_paths(parser, (arguments.stan, arguments.model), arguments.out)
    return arguments


def write_noise(folder: Path, samples: int, size: int) -> Path:
    folder.mkdir()
    draw = np.random.default_rng(0).integers
    splits = (
        (
            split,
            draw(256, size=(count, 3, size, size), dtype="u1"),
            np.arange(count, dtype="u1") % 10,
        )
        for split, count in (("train", samples), ("val", max(samples // 10, 1)))
    )
    return memo_data.save(splits, folder)


def read_all_weights(path: Path) -> "np.typing.NDArray[np.float32]":
    """In the order of their names."""
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])
    del header["__metadata__"]
    values = np.frombuffer(content, "u1", offset=start)
    spans = [slice(*header[name]["data_offsets"]) for name in sorted(header)]
    return np.concatenate([values[span] for span in spans]).view("f4")


class Comparison:
    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self.arguments, self.scratch = arguments, scratch
        samples = arguments.samples or SAMPLES[arguments.device]
        self.data = write_noise(scratch / "data", samples, arguments.size)
        self.few = write_noise(scratch / "few", 10, arguments.size)

    def train(self, precision: str, memoize: str, data: Path, epochs: int) -> Row:
        given, out = self.arguments, self.scratch / "run"
        shutil.rmtree(out, ignore_errors=True)
        command: list[object] = [given.stan, "train", given.model, "--data", data, "--out", out]
        command += ["--device", given.device, "--precision", precision, "--memoize", memoize]
        command += ["--head", 10, "--freeze", given.freeze, "--epochs", epochs, "--lr", 0.001]
        command += ["--crop-padding", 0, "--flip" if given.flip else "--no-flip"]
        command += ["--threads", given.threads] if given.threads else []
        start = time.monotonic()
        cache = {"STAN_CACHE_DIR": str(self.scratch / "cache")}
        run(command, self.scratch / "log", RUN_SECONDS, cache)
        wall = time.monotonic() - start
        return {"train_seconds": read_metrics(out)[-1]["train_seconds"], "wall_seconds": wall}

    def measure(self, precision: str, results: Results) -> None:
        for memoize in ("off", "exact"):
            self.train(precision, memoize, self.few, 1)
        for _ in range(self.arguments.repeats):
            shutil.rmtree(self.scratch / "cache" / "tables")
            weights = {}
            for mode, memoize in MODES.items():
                times = self.train(precision, memoize, self.data, self.arguments.epochs)
                weights[mode] = read_all_weights(self.scratch / "run" / "weights.safetensors")
                error = float(np.abs(weights[mode] - weights["off"]).max())
                results.add("run", {"precision": precision, "mode": mode, **times, "error": error})


def summarize(results: Results, precision: str, mode: str) -> Row:
    def median(key: str, of: str) -> float:
        rows = results.find("run", {"precision": precision, "mode": of})
        return statistics.median(row[key] for row in rows)

    rows = results.find("run", {"precision": precision, "mode": mode})
    return {
        "train": median("train_seconds", mode),
        "wall": median("wall_seconds", mode),
        "speedup": median("train_seconds", "off") / median("train_seconds", mode),
        "error": max(row["error"] for row in rows),
    }


def main() -> int:
    arguments = parse_arguments()
    results = harness.start_results(arguments)
    lines = [
        "| precision | `--memoize` | `train_seconds` | times as fast | whole command, s "
        "| largest difference of a weight |",
        "| --- | --- | --- | --- | --- | --- |",
    ]
    misses = []
    with harness.scratch_folder() as scratch:
        comparison = Comparison(arguments, scratch)
        for precision in arguments.precision or PRECISIONS[arguments.device]:
            with results.part(precision):
                comparison.measure(precision, results)
                for mode in MODES:
                    row = summarize(results, precision, mode)
                    lines.append(
                        f"| {precision} | {mode} | {row['train']:.3g} | {row['speedup']:.1f} "
                        f"| {row['wall']:.3g} | {row['error']:.1e} |"
                    )
                    if mode != "off" and not arguments.flip and row["speedup"] < LEAST_SPEEDUP:
                        misses.append(f"{precision}, {mode}: under {LEAST_SPEEDUP} times as fast")
                    if precision == "fp32" and not row["error"] <= MOST_FP32_ERROR:
                        misses.append(f"{precision}, {mode}: off by over {MOST_FP32_ERROR}")
    return harness.finish(results, [*lines, ""], misses)


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Time stan tune beside its peers, and with and without reuse. Writes results.json and tables.md.

The exit status is 1 if a part fails, or if a GPU misses a target. docs/tuning.md has the method.
"""

import argparse
import itertools
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import harness
import memo_data
import peers
from catalog import NETS, ROOT
from processes import Child, PartError, run
from results import Results, Row
from sections import PEER_SCRIPTS

LEAST_SPEEDUP = {"mlp": 20, "lenet": 8}
RUN_SECONDS = 3600
# No trial diverges here, so each takes all its steps.
STEADY_SPACE = """
lr = { log = [1e-4, 1e-2] }
momentum = { linear = [0, 0.9] }
weight_decay = { log = [1e-5, 1e-2] }
"""
REUSE = {
    "dense": (),
    "`last`": ("--memoize", "last"),
    "meProp 30": ("--meprop", 30),
    "both": ("--memoize", "last", "--meprop", 30),
}
FINALISTS = 3


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="for the results")
    add("--mnist", type=Path, required=True, metavar="DIR", help="has MNIST's four files")
    add("--device", choices=PEER_SCRIPTS, default="cuda")
    add("--sections", nargs="+", choices=("speed", "reuse"), default=["speed", "reuse"])
    add("--peers", type=Path, metavar="DIR", help="has scripts that time more peers")
    add("--max-resource", type=int, default=81, metavar="R", help="(81)")
    add(
        "--samples",
        type=int,
        metavar="N",
        help="to train on, and a sixth as many to validate (all)",
    )
    add("--seeds", type=int, default=3, metavar="N", help="searches for each kind of reuse (3)")
    add("--threads", type=int, metavar="N", help="(all cores)")
    add("--stan", type=Path, default=ROOT / "build" / "bin" / "stan", metavar="FILE")
    arguments = parser.parse_args()
    harness.check_paths(parser, (arguments.stan, arguments.mnist), arguments.out)
    return arguments


def save_mnist(folder: Path, samples: int | None, scratch: Path) -> Path:
    most = {"train": samples, "val": samples and samples // 6}
    splits = memo_data.read_mnist(folder, None)
    parts = ((name, x[: most[name]], y[: most[name]]) for name, x, y in splits)
    return memo_data.save(parts, Path(tempfile.mkdtemp(dir=scratch)))


def list_rungs(search: Path) -> list[tuple[int, int]]:
    """For each, its trials and the epochs that it adds to them."""
    rungs = []
    for bracket in json.loads((search / "search.json").read_text())["brackets"]:
        ends = [0, *(rung["resource"] for rung in bracket)]
        rungs += [(rung["trials"], ends[i + 1] - ends[i]) for i, rung in enumerate(bracket)]
    return rungs


def read_trials(search: Path) -> list[Row]:
    return [json.loads(line) for line in (search / "trials.jsonl").read_text().splitlines()]


class Searches:
    def __init__(self, arguments: argparse.Namespace, results: Results, scratch: Path) -> None:
        self.arguments, self.results, self.scratch = arguments, results, scratch
        self.data = save_mnist(arguments.mnist, arguments.samples, scratch)

    def tune(self, net: str, space: Path, *flags: object) -> tuple[float, Path]:
        """Returns the seconds of the whole command, with its trainer cached, and its folder."""
        given, out = self.arguments, Path(tempfile.mkdtemp(dir=self.scratch))
        command: list[object] = [given.stan, "tune", ROOT / "examples" / f"{net}.mlir"]
        command += ["--data", self.data, "--space", space, "--device", given.device, *flags]
        command += ["--max-resource", given.max_resource]
        with Child([*command, "--out", out / "compiling"], out / "log") as compiling:
            compiling.await_line(" steps in all", RUN_SECONDS)
        start = time.monotonic()
        run([*command, "--out", out / "search"], out / "log", RUN_SECONDS)
        return time.monotonic() - start, out / "search"

    def time_net(self, net: str) -> None:
        device, batch = self.arguments.device, NETS[net].batch
        space = self.scratch / "steady.toml"
        space.write_text(STEADY_SPACE)
        seconds, search = self.tune(net, space, "--batch-size", batch)
        if any(line["val_loss"] is None for line in read_trials(search)):
            raise PartError("a trial diverged, and so spared some steps")

        rungs = list_rungs(search)
        sizes = sorted({trials for trials, _ in rungs})
        names = ["graph", "compile"] if device == "cuda" else ["eager"]
        jobs: list[tuple[str, list[object]]] = [
            *(("torch_worker.py", ["step", net, device, batch, name]) for name in names),
            ("torch_packs.py", [net, device, *sizes]),
        ]
        *steps, packs = peers.take_turns([peers.start_worker(*job, self.scratch) for job in jobs])
        for name, step in zip(names, steps, strict=True):
            self.results.add("peer", {"net": net, "peer": name, "us": step["us"]})

        epoch = -(-memo_data.count_samples(self.data) // batch)
        total = epoch * sum(trials * epochs for trials, epochs in rungs)
        by_rung = epoch * sum(packs[str(trials)] * epochs for trials, epochs in rungs)
        at_best = total * min(packs[str(size)] / size for size in sizes)
        row = {"net": net, "seconds": seconds, "steps": total}
        self.results.add("search", {**row, "vmap": by_rung / 1e6, "full_vmap": at_best / 1e6})

    def compare_reuse(self, mode: str, seed: int) -> None:
        space = ROOT / "examples" / "tune" / "lenet.toml"
        seconds, search = self.tune(
            "lenet", space, "--seed", seed, "--retrain", FINALISTS, *REUSE[mode]
        )
        lines = read_trials(search)
        finite = [line for line in lines if line["val_loss"] is not None]
        row = {"mode": mode, "seed": seed, "seconds": seconds}
        row["searched"] = min(line["val_loss"] for line in finite if not line["retrained"])
        row["final"] = json.loads((search / "best.json").read_text())["val_loss"]
        row["diverged"] = len({line["trial"] for line in lines if line["val_loss"] is None})
        self.results.add("reuse", row)


def render_speed(results: Results, has_targets: bool, misses: list[str]) -> list[str]:
    lines = [
        "| net | STAN, s | best peer, in turn, s | `vmap` by rung, s | `vmap`, always full, s |",
        "| --- | --- | --- | --- | --- |",
    ]
    for row in results.find("search"):
        best = min(results.find("peer", {"net": row["net"]}), key=lambda peer: peer["us"])
        times = [best["us"] * row["steps"] / 1e6, row["vmap"], row["full_vmap"]]
        cells = [f"{seconds:.3g} ({seconds / row['seconds']:.1f}x)" for seconds in times]
        cells[0] += f", {best['peer']}"
        lines.append(f"| {row['net']} | {row['seconds']:.3g} | {' | '.join(cells)} |")
        if has_targets and times[0] < LEAST_SPEEDUP[row["net"]] * row["seconds"]:
            misses.append(f"{row['net']}: under {LEAST_SPEEDUP[row['net']]} times as fast")
    return lines


def render_reuse(results: Results) -> list[str]:
    def summarize(mode: str, key: str) -> str:
        values = [row[key] for row in results.find("reuse", {"mode": mode})]
        spread = f" ± {statistics.stdev(values):.2g}" if len(values) > 1 else ""
        return f"{statistics.mean(values):.3g}{spread}" if values else ""

    lines = [
        "| search | seconds | best loss in the search | after retraining | trials that diverged |",
        "| --- | --- | --- | --- | --- |",
    ]
    for mode in REUSE:
        cells = [summarize(mode, key) for key in ("seconds", "searched", "final", "diverged")]
        lines.append(f"| {mode} | {' | '.join(cells)} |")
    return lines


def main() -> int:
    arguments = parse_arguments()
    if arguments.threads:
        os.environ["OMP_NUM_THREADS"] = str(arguments.threads)
    results = harness.start_results(arguments)
    lines: list[str] = []
    misses: list[str] = []
    with harness.scratch_folder() as scratch:
        searches = Searches(arguments, results, scratch)
        if "speed" in arguments.sections:
            for net in LEAST_SPEEDUP:
                with results.part(net):
                    searches.time_net(net)
            if arguments.peers:
                with results.part("the given peers"):
                    script = arguments.peers / PEER_SCRIPTS[arguments.device]
                    for row in peers.time_given_peers(script, list(LEAST_SPEEDUP), scratch):
                        results.add("peer", row)
            lines += [*render_speed(results, arguments.device == "cuda", misses), ""]
        if "reuse" in arguments.sections:
            for seed, mode in itertools.product(range(arguments.seeds), REUSE):
                with results.part(f"{mode}, seed {seed}"):
                    searches.compare_reuse(mode, seed)
            lines += [*render_reuse(results), ""]
    return harness.finish(results, lines, misses)


if __name__ == "__main__":
    sys.exit(main())

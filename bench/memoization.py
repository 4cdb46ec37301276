#!/usr/bin/env python3
"""Redo the memoization thesis's experiments, and write results.json, tables.md and skipping.svg.

Every trainer is compiled first, on all cores, and then they run one at a time. A run that diverges
is a result. A part that fails or runs out of time is listed, and makes the exit status 1.
"""

import argparse
import sys
from pathlib import Path

import harness
import memo_plot
import memo_tables
from catalog import ROOT
from memo_catalog import INPUTS
from memo_sections import SECTIONS, Benchmark
from memo_trainers import MemoStan
from results import Results
from sections import CORES
from trainers import Stan


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="sections:\n" + "".join(f"  {name:10}{what}\n" for name, what in SECTIONS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="for the results")
    add("--device", choices=("cuda", "cpu"), default="cuda", help="of all sections but wide (cuda)")
    add(
        "--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS), metavar="S", help="(all)"
    )
    nets = ", ".join(INPUTS)
    add("--nets", nargs="+", choices=INPUTS, default=list(INPUTS), metavar="NET", help=nets)
    add("--mnist", type=Path, metavar="DIR", help="has MNIST's four files")
    add("--cifar", type=Path, metavar="DIR", help="has CIFAR-10's batches, or train/CLASS/*.jpg")
    add("--stan", type=Path, default=ROOT / "build" / "bin" / "stan", metavar="FILE")
    add("--minutes", type=float, default=float("inf"), help="leave out what has not run by then")
    add("--epoch-share", type=float, default=1, metavar="X", help="shorten table 6.1's runs (1)")
    add("--seeds", type=int, default=3, metavar="N", help="of the wide MLP's accuracy (3)")
    add("--jobs", type=int, default=1, metavar="N", help="runs for accuracy to start at once (1)")
    add("--threads", type=int, default=CORES, metavar="N", help="of a CPU trainer (all cores)")
    add("--smoke", action="store_true", help="shrink every run to a few steps, to try the code")
    add("--render", action="store_true", help="only make the tables and the plot of --out again")
    arguments = parser.parse_args()
    needed = arguments.out / "results.json" if arguments.render else arguments.stan
    out = None if arguments.render else arguments.out
    harness.check_paths(parser, (needed, arguments.mnist, arguments.cifar), out)
    for name in ("epoch_share", "seeds", "jobs", "threads"):
        if not getattr(arguments, name) > 0:
            parser.error(f"--{name.replace('_', '-')} must be above 0")
    return arguments


def measure(arguments: argparse.Namespace, results: Results, scratch: Path) -> None:
    setup = {"device": arguments.device, "threads": arguments.threads, "is_smoke": arguments.smoke}
    results.add("machine", {**harness.describe_machine(), **setup})
    stan = MemoStan(Stan(arguments.stan.resolve(), scratch), arguments.threads, arguments.smoke)
    benchmark = Benchmark(stan, results, arguments.device, arguments.seeds)
    jobs = [
        job
        for job in benchmark.list_jobs(arguments.epoch_share)
        if job.section in arguments.sections and job.trainer.net in arguments.nets
    ]
    sources = {name: path for name in ("mnist", "cifar") if (path := getattr(arguments, name))}
    for name in sorted({job.data for job in jobs if job.data} - sources.keys()):
        print(f"leaving out the runs that need --{name}", flush=True)
    jobs = [job for job in jobs if not job.data or job.data in sources]
    benchmark.run(benchmark.prepare(jobs, sources), arguments.jobs)


def main() -> int:
    results = harness.measure_or_load(parse_arguments(), measure)
    status = harness.finish(results, [memo_tables.render(results)])
    if svg := memo_plot.render(results):
        results.write("skipping.svg", svg)
    return status


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Measure STAN beside its peers, and write results.json, tables.md and speed.svg.

Every trainer is compiled first, on all cores, and then they are timed one at a time. A part that
fails or runs out of time is listed in the results, and makes the exit status 1.
docs/performance.md describes the method.
"""

import argparse
import sys
from pathlib import Path

import harness
import plot
import tables
from catalog import NETS, ROOT
from results import Results
from sections import PEER_SCRIPTS, SECTIONS, Benchmark
from trainers import Stan


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="sections:\n" + "".join(f"  {name:10}{what}\n" for name, what in SECTIONS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="for the results")
    add("--device", nargs="+", choices=("cuda", "cpu"), default=["cuda", "cpu"], help="(both)")
    add(
        "--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS), metavar="S", help="(all)"
    )
    add("--nets", nargs="+", choices=NETS, default=list(NETS), metavar="NET", help="(all)")
    add(
        "--peers", type=Path, metavar="DIR", help="has scripts that time more peers on the examples"
    )
    add("--mnist", type=Path, metavar="DIR", help="has MNIST's four files")
    add("--stan", type=Path, default=ROOT / "build" / "bin" / "stan", metavar="FILE")
    add("--minutes", type=float, default=float("inf"), help="leave out what has not run by then")
    add("--profile", action="store_true", help="also time each launch on the GPU")
    add("--render", action="store_true", help="only make the tables and the plot of --out again")
    arguments = parser.parse_args()
    needed = [arguments.out / "results.json"] if arguments.render else [arguments.stan]
    if arguments.mnist:
        needed.append(arguments.mnist)
    if arguments.peers:
        needed += [arguments.peers / PEER_SCRIPTS[device] for device in arguments.device]
    harness.check_paths(parser, needed, None if arguments.render else arguments.out)
    return arguments


def measure(arguments: argparse.Namespace, results: Results, scratch: Path) -> None:
    results.add("machine", harness.describe_machine())
    stan = Stan(arguments.stan.resolve(), scratch)
    for device in arguments.device:
        benchmark = Benchmark(stan, results, device, arguments.sections, arguments.nets)
        benchmark.time_steps(arguments.profile)
        benchmark.measure_limits()
        if "startup" in arguments.sections:
            benchmark.time_startup(arguments.mnist)
        if "accuracy" in arguments.sections and arguments.mnist and device == "cuda":
            benchmark.time_accuracy(arguments.mnist)
        if arguments.peers:
            benchmark.time_given_peers(arguments.peers)
        if "size" in arguments.sections:
            benchmark.measure_size()


def main() -> int:
    results = harness.measure_or_load(parse_arguments(), measure)
    status = harness.finish(results, [tables.render(results)])
    if svg := plot.render(results):
        results.write("speed.svg", svg)
    return status


if __name__ == "__main__":
    sys.exit(main())

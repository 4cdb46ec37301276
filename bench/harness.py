"""What every benchmark command does before and after it measures."""

import argparse
import contextlib
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from processes import Child, query_gpu
from results import Results, Row
from sections import CORES


def check_paths(
    parser: argparse.ArgumentParser, inputs: Iterable[Path | None], out: Path | None
) -> None:
    """Exits if an input is missing, or if `out` has the results of another run."""
    for path in filter(None, inputs):
        if not path.exists():
            parser.error(f"there is no '{path}'")
    if out and (out / "results.json").exists():
        parser.error(f"'{out}' has results already; choose another --out")


def describe_machine() -> Row:
    cpuinfo = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.+)", cpuinfo)
    features = [flag for flag in ("avx2", "avx512f", "avx512_bf16", "amx_bf16") if flag in cpuinfo]
    machine = {"cpu": f"{CORES} cores of {name[1] if name else 'a CPU'} ({', '.join(features)})"}
    with contextlib.suppress(OSError, IndexError, subprocess.SubprocessError):
        machine["cuda"] = query_gpu("--query-gpu=name").splitlines()[0]
    return machine


def start_results(arguments: argparse.Namespace) -> Results:
    """Makes `--out`, and records the machine and the other arguments there."""
    arguments.out.mkdir(parents=True, exist_ok=True)
    results = Results(arguments.out)
    setup = {name: str(value) for name, value in vars(arguments).items() if name != "out"}
    results.add("machine", {**describe_machine(), **setup})
    return results


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Ends every child before the folder goes, and no more can start."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        try:
            yield Path(scratch)
        finally:
            Child.kill_all()


def measure_or_load(
    arguments: argparse.Namespace, measure: Callable[[argparse.Namespace, Results, Path], None]
) -> Results:
    """Calls `measure` with a scratch folder and `--minutes` to run, unless `--render` is given."""
    if arguments.render:
        return Results.load(arguments.out)
    arguments.out.mkdir(parents=True, exist_ok=True)
    results = Results(arguments.out)
    Child.deadline = time.monotonic() + 60 * arguments.minutes
    # Every part then fails at once, and what has been measured is still rendered.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: Child.kill_all())
    with scratch_folder() as scratch:
        measure(arguments, results, scratch)
    return results


def finish(results: Results, lines: list[str], misses: Sequence[str] = ()) -> int:
    """Writes and prints `tables.md`, and returns the exit status."""
    text = "\n".join([*lines, *misses])
    results.write("tables.md", text)
    print(f"\n{text}", flush=True)
    return 1 if misses or results.find("failure") else 0

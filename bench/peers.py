"""Asks the peers, each in a process of its own, for their times."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from catalog import BENCH
from processes import Child, run
from results import Row

PEER_SECONDS = 300


def start_worker(script: str, words: Sequence[object], scratch: Path) -> Child:
    """It gets ready at once, and then waits for `take_turns`."""
    log = scratch / "-".join(map(str, (script, *(Path(str(word)).name for word in words), "log")))
    return Child([sys.executable, BENCH / script, *words], log)


def take_turns(workers: Sequence[Child], seconds: float = PEER_SECONDS) -> list[Row]:
    """Waits until all are ready, so that none is timed while another compiles."""
    for worker in workers:
        worker.await_json(seconds)
    rows = []
    for worker in workers:
        with worker:
            worker.tell()
            rows.append(worker.await_json(seconds))
    return rows


def time_given_peers(script: Path, nets: Sequence[str], scratch: Path) -> list[Row]:
    output = run([sys.executable, script, *nets], scratch / "given-log", PEER_SECONDS)
    rows = [json.loads(line) for line in output.splitlines() if line.startswith('{"')]
    return [
        {"net": row["net"], "peer": f"given {row['peer']}", "us": row["us_per_step"]}
        for row in rows
        if "us_per_step" in row
    ]

"""ranks.py FOLDER CHECK: trains on local ranks with FOLDER/data, and compares with one process."""

import json
import os
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

from same_run import compare, read_results, read_tensors

folder = Path(sys.argv[1])
PATIENCE = 120


def command(ranks, run, *flags, verb="train"):
    model = Path(__file__).with_name("small.mlir")
    launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", ranks] if ranks else []
    common = ["--data", folder / "data", "--out", folder / run, "--device", "cpu", "--threads", 1]
    return [str(word) for word in [*launcher, "stan", verb, model, *common, *flags]]


def train(ranks, run, *flags, verb="train"):
    words = command(ranks, run, *flags, verb=verb)
    subprocess.run(words, check=True, stdout=subprocess.PIPE, timeout=PATIENCE)
    return folder / run


def check_schemes():
    for guard in ("off", "last"):
        alone = train(0, guard, "--memoize", guard)
        for ranks in (2, 3, 4):
            for scheme in ("data", "model", "hybrid"):
                flags = ["--memoize", guard, "--parallel", scheme]
                compare(alone, train(ranks, f"{guard}-{ranks}-{scheme}", *flags))


def check_samples():
    flags = ["--memoize", "samples"]
    alone = train(0, "samples", *flags)
    assert max(read_results(alone)["skipped"]) > 0
    compare(alone, train(3, "samples-3", *flags))


def read_step(run):
    path = folder / run / "checkpoint.safetensors"
    return struct.unpack("<Q", read_tensors(path)["step []"])[0] if path.exists() else 0


def find_last_rank(job):
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            is_child = f"\nPPid:\t{job.pid}\n" in (entry / "status").read_text()
            if is_child and b"OMPI_COMM_WORLD_RANK=1\0" in (entry / "environ").read_bytes():
                return int(entry.name)
        except (FileNotFoundError, ProcessLookupError):
            continue
    raise AssertionError("the job has no rank 1")


def disturb(words, is_due, fate):
    """Sends a signal to rank 1, which must end the job."""
    job = subprocess.Popen(words, stdout=subprocess.DEVNULL)
    try:
        deadline = time.monotonic() + PATIENCE
        while not is_due():
            assert job.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.005)
        os.kill(find_last_rank(job), fate)
        assert job.wait(PATIENCE) != 0
    finally:
        job.terminate()


def disturb_training(run, fate, *flags):
    """Waits until a checkpoint holds entries."""
    endless = ["--memoize", "last", "--epochs", 10**6, "--checkpoint-seconds", 0]
    disturb(command(2, run, *endless, *flags), lambda: read_step(run) >= 60, fate)


def check_death():
    disturb_training("killed", signal.SIGKILL)
    flags = ["--memoize", "last", "--steps", read_step("killed") + 100]
    resumed = train(3, "killed", *flags, "--parallel", "model", "--resume")
    compare(train(0, "whole", *flags), resumed)


def check_stall():
    disturb_training("stalled", signal.SIGSTOP, "--rank-timeout", 2)


def read_trials(run):
    path = folder / run / "trials.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(line) | {"train_seconds": 0} for line in lines]


def check_search():
    space = folder / "space.toml"
    space.write_text("lr = { log = [1e-3, 1] }\nweight_decay = { choice = [0, 0, 1e30] }\n")
    flags = ["--space", space, "--max-resource", 9, "--resource-steps", 300, "--retrain", 1]
    alone = train(0, "search", *flags, verb="tune")
    words = command(2, "spread", *flags, verb="tune")
    disturb(words, lambda: len(read_trials("spread")) >= 4, signal.SIGKILL)
    assert not (folder / "spread/best.json").exists()
    spread = train(3, "spread", *flags, "--resume", verb="tune")
    assert read_trials("spread") == read_trials("search")
    weights = "best/weights.safetensors"
    assert (spread / weights).read_bytes() == (alone / weights).read_bytes()


CHECKS = {
    "schemes": check_schemes,
    "samples": check_samples,
    "death": check_death,
    "stall": check_stall,
    "search": check_search,
}
CHECKS[sys.argv[2]]()

"""same_run.py RUN OTHER: fails unless their weights and metrics agree to 1e-4."""

import array
import json
import struct
import sys
from pathlib import Path

TOLERANCE = 1e-4


def read_tensors(path):
    """The bytes of each, by its name and shape."""
    data = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", data)[0]
    return {
        f"{name} {tensor['shape']}": data[start:][slice(*tensor["data_offsets"])]
        for name, tensor in json.loads(data[8:start]).items()
        if name != "__metadata__"
    }


def read_results(run):
    weights = read_tensors(run / "weights.safetensors")
    results = {name: array.array("f", data) for name, data in weights.items()}
    epochs = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    for key in ("step", "train_loss", "val_loss", "val_accuracy", "skipped"):
        results[key] = [epoch[key] or 0 for epoch in epochs]
    return results


def compare(run, other):
    ours, theirs = read_results(run), read_results(other)
    assert ours.keys() == theirs.keys(), (ours.keys(), theirs.keys())
    worst = 0
    for name, values in ours.items():
        for x, y in zip(values, theirs[name], strict=True):
            assert abs(x - y) <= TOLERANCE, f"{name} has {x} in {run}, but {y} in {other}"
            worst = max(worst, abs(x - y))
    print(f"{other} differs by at most {worst:.1e}")


if __name__ == "__main__":
    compare(*map(Path, sys.argv[1:]))

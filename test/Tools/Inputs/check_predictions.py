"""check_predictions.py FOLDER: compares what predict.test wrote with the run's metrics."""

import ast
import csv
import json
import math
import struct
import sys
from pathlib import Path

folder = Path(sys.argv[1])
labels = (folder / "data/val-labels").read_bytes()[8:]
metrics = json.loads((folder / "moved run/metrics.jsonl").read_text().splitlines()[-1])

npy = (folder / "out.npy").read_bytes()
start = 10 + int.from_bytes(npy[8:10], "little")
assert npy.startswith(b"\x93NUMPY\x01\x00")
assert start % 64 == 0
header = ast.literal_eval(npy[10:start].decode())
assert header == {"descr": "<f4", "fortran_order": False, "shape": (len(labels), 3)}
outputs = list(struct.iter_unpack("<3f", npy[start:]))

printed = [line.split("\t") for line in (folder / "printed").read_text().splitlines()]
rows = list(csv.reader((folder / "out.csv").read_text().splitlines()))
assert rows[0] == ["sample", "class", "probability", "output_0", "output_1", "output_2"]
assert [row[:3] for row in rows[1:]] == printed

loss = right = 0
for label, scores, row in zip(labels, outputs, rows[1:], strict=True):
    total = sum(map(math.exp, scores))
    assert struct.pack("3f", *map(float, row[3:])) == struct.pack("3f", *scores)
    assert int(row[1]) == scores.index(max(scores))
    assert abs(float(row[2]) - math.exp(max(scores)) / total) < 1e-4
    loss += math.log(total) - scores[label]
    right += int(row[1]) == label
assert right / len(labels) == metrics["val_accuracy"]
assert abs(loss / len(labels) - metrics["val_loss"]) < 1e-6

"""check_analysis.py FOLDER DATA WEIGHTS: checks an analysis of tiny.mlir at --lr 0.

Each trace must be the dot product of its sample and neuron. Prints the recommended flags.
"""

import json
import math
import struct
import sys
from pathlib import Path

folder, data, weights = map(Path, sys.argv[1:])
analysis = json.loads((folder / "analysis.json").read_text())
pixels = (data / "train-images").read_bytes()[16:]
stored = weights.read_bytes()
(header_bytes,) = struct.unpack_from("<Q", stored)
start = json.loads(stored[8 : 8 + header_bytes])["conv.weight"]["data_offsets"][0]
filters = struct.unpack_from("<36f", stored, 8 + header_bytes + start)

assert analysis["version"] == 1
(layer,) = analysis["layers"]
assert len(layer["traces"]) == 3
for trace in layer["traces"]:
    channel, row, column = trace["neuron"] // 16, trace["neuron"] // 4 % 4, trace["neuron"] % 4
    corner = 36 * trace["sample"] + 6 * row + column
    dot = sum(filters[9 * channel + i] * pixels[corner + i // 3 * 6 + i % 3] for i in range(9))
    assert len(trace["dots"]) == 4
    assert all(math.isclose(got, dot / 255, abs_tol=1e-5) for got in trace["dots"]), (trace, dot)

sizes = {name: guard["entry_bytes"] for name, guard in layer["guards"].items()}
# Padding a row this short leaves one bit an entry no smaller than two.
assert sizes["lite"] <= sizes["counter"] < sizes["last"] == sizes["random"] < sizes["corr"], sizes
assert sizes["last"] >= 203 * 64 * 4
assert all(0 < time["best"] <= time["median"] for time in analysis["step_seconds"].values())
print(*analysis["recommendation"]["flags"])

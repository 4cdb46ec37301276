"""convert_pixels.py DIRECTORY: copies the IDX files in DIRECTORY/uint8 to int64 arrays and CSV.

The labels of the copies count from 1, and the CSV files have an id column.
"""

import struct
import sys
from pathlib import Path

PIXEL_COUNT = 36


def write_int64_array(path, shape, values):
    header = repr({"descr": "<i8", "fortran_order": False, "shape": shape}).encode()
    elements = struct.pack(f"<{len(values)}q", *values)
    path.write_bytes(b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + elements)


root = Path(sys.argv[1])
(root / "int64").mkdir()
(root / "csv").mkdir()
for split in ("train", "val"):
    pixels = (root / f"uint8/{split}-images").read_bytes()[16:]
    labels = [index + 1 for index in (root / f"uint8/{split}-labels").read_bytes()[8:]]
    write_int64_array(root / f"int64/{split}_x.npy", (len(labels), PIXEL_COUNT), pixels)
    write_int64_array(root / f"int64/{split}_y.npy", (len(labels),), labels)
    lines = [",".join(["id", "kind", *(f"pixel{index}" for index in range(PIXEL_COUNT))])]
    for row, label in enumerate(labels):
        sample = pixels[row * PIXEL_COUNT : (row + 1) * PIXEL_COUNT]
        lines.append(",".join(map(str, [row, label, *sample])))
    (root / f"csv/{split}.csv").write_text("\n".join(lines))
    (root / f"{split}-labels.txt").write_text("".join(f"{label}\n" for label in labels))

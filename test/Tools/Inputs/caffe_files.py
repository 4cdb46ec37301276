"""caffe_files.py FOLDER: writes a data set, its mean image and a caffemodel for caffe.test."""

import struct
import sys
from pathlib import Path


def field(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


def old_blob(shape, values):
    sizes = b"".join(bytes([number << 3, size]) for number, size in enumerate(shape, 1))
    return sizes + field(5, struct.pack(f"<{len(values)}f", *values))


folder = Path(sys.argv[1])
mean = [10 * i for i in range(9)]
(folder / "mean.binaryproto").write_bytes(old_blob([1, 1, 3, 3], mean))

# Each pixel is 2 above the mean, and each target is 0.
(folder / "data").mkdir()
for split in ["train", "val"]:
    pixels = bytes(value + 2 for value in mean) * 32
    (folder / f"data/{split}_x").write_bytes(struct.pack(">4I", 0x803, 32, 3, 3) + pixels)
    (folder / f"data/{split}_y").write_bytes(struct.pack(">3I", 0xD02, 32, 1) + bytes(4 * 32))

# A V1 layer of type INNER_PRODUCT (14), whose nine weights are 2.
layer = field(4, b"y") + bytes([5 << 3, 14]) + field(6, old_blob([1, 1, 1, 9], [2] * 9))
(folder / "old.caffemodel").write_bytes(field(2, layer))

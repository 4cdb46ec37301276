"""make_large_data.py FOLDER COUNT [--gzip]: writes random 3x64x64 images and labels, as IDX."""

import gzip
import random
import struct
import sys
from pathlib import Path

folder = Path(sys.argv[1])
count = int(sys.argv[2])
folder.mkdir(parents=True)
noise = random.Random(0)
path = folder / "train-images"
with gzip.open(path, "wb", compresslevel=0) if "--gzip" in sys.argv else path.open("wb") as images:
    images.write(struct.pack(">5I", 0x804, count, 3, 64, 64))
    for _ in range(count):
        images.write(noise.randbytes(3 * 64 * 64))
labels = bytes(noise.randrange(3) for _ in range(count))
(folder / "train-labels").write_bytes(struct.pack(">2I", 0x801, count) + labels)

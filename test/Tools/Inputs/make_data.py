"""make_data.py FOLDER: writes noisy 6x6 images, whose class is which third is bright, as IDX."""

import random
import struct
import sys
from pathlib import Path

folder = Path(sys.argv[1])
folder.mkdir(parents=True)
noise = random.Random(0)
for split, count in [("train", 203), ("val", 50)]:
    labels = [noise.randrange(3) for _ in range(count)]
    pixels = [
        noise.randrange(100) + 150 * (i // 12 == label) for label in labels for i in range(36)
    ]
    (folder / f"{split}-images").write_bytes(struct.pack(">4I", 0x803, count, 6, 6) + bytes(pixels))
    (folder / f"{split}-labels").write_bytes(struct.pack(">2I", 0x801, count) + bytes(labels))

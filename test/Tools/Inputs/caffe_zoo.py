"""caffe_zoo.py ZOO FOLDER [PATTERN]...: compiles each prototxt below ZOO to source.

Those whose paths match a pattern also take a step on the CPU, with a batch of two.
"""

import json
import math
import random
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

zoo, folder = (Path(argument).resolve() for argument in sys.argv[1:3])

# Two solvers name files that the collection has under other names.
for name, net in {
    "train_val.prototxt": "others/squeezenet_v1.1_train_val.prototxt",
    "mnist/lenet_auto_train.prototxt": "examples/mnist/lenet_train_test.prototxt",
    "mnist/lenet_auto_test.prototxt": "examples/mnist/lenet_train_test.prototxt",
}.items():
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).symlink_to(zoo / net)


def stan(*arguments):
    subprocess.run(["stan", *arguments], cwd=folder, check=True)


def write_data(path, shape):
    path.mkdir()
    for split in ["train", "val"]:
        pixels = random.Random(split).randbytes(2 * math.prod(shape))
        (path / f"{split}_x").write_bytes(struct.pack(">5I", 0x804, 2, *shape) + pixels)
        (path / f"{split}_y").write_bytes(struct.pack(">2I2B", 0x801, 2, 0, 1))


def take_step(model, flags, work):
    stan("import", model, *flags, "-o", work / "model.mlir")
    line = re.search(r"stan\.input.*shape = (\[.*?\])(.*)", (work / "model.mlir").read_text())
    shape = json.loads(line[1])
    write_data(work / "data", [shape[0], 256, 256] if "crop" in line[0] else shape)
    flags = ["--device", "cpu", "--batch-size", "2", "--steps", "1"]
    stan("train", model, "--data", work / "data", "--out", work / "run", *flags)
    metrics = json.loads((work / "run/metrics.jsonl").read_text())
    assert metrics["step"] == 1, metrics
    assert math.isfinite(metrics["train_loss"] + metrics["val_loss"]), metrics
    print("stepped", model.relative_to(zoo), flush=True)


for model in sorted(zoo.rglob("*.prototxt")):
    name = str(model.relative_to(zoo))
    flags = []
    if re.search("mnist|cifar|resnet", name):
        flags = ["--input-shape", "1x28x28" if "mnist" in name else "3x32x32"]
    work = folder / "work"
    stan("build", model, *flags, "--device", "cpu", "-o", work)
    print("compiled", name, flush=True)
    if any(re.search(pattern, name) for pattern in sys.argv[3:]):
        take_step(model, flags, work)
    shutil.rmtree(work)

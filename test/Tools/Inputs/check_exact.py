"""check_exact.py MODEL FOLDER: trains on FOLDER/data with and without --memoize exact."""

import itertools
import json
import os
import shutil
import struct
import subprocess
import sys
from array import array
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

model, root = Path(sys.argv[1]), Path(sys.argv[2])
data = root / "data"
tables = root / "cache/tables"
pretrained = root / "pretrained/weights.safetensors"
numbers = itertools.count()
os.environ["STAN_CACHE_DIR"] = str(tables.parent)


def split_header(path):
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])
    del header["__metadata__"]
    return header, content, start


def read_weights(run):
    header, content, start = split_header(run / "weights.safetensors")
    return {
        name: array("f", content[start:][slice(*entry["data_offsets"])])
        for name, entry in header.items()
    }


def read_metrics(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def train(*flags, source=model, out=None):
    """Returns the run's folder, and all that it printed."""
    out = out or root / f"run{next(numbers)}"
    given = {flag.partition("=")[0] for flag in flags}
    usual = {"--data": data, "--memoize": "exact", "--head": "auto"}
    usual |= {"--init": pretrained} if pretrained.exists() else {}
    command = ["stan", "train", source, "--device=cpu", "--threads=1", "--freeze=..features"]
    command += [f"{flag}={value}" for flag, value in usual.items() if flag not in given]
    command += ["--out", out, *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return out, done.stdout + done.stderr


def expect(is_filled, *flags, **more):
    run, printed = train(*flags, **more)
    assert ("filling a table" in printed) == is_filled, (flags, printed)
    assert ("reusing the table" in printed) != is_filled, (flags, printed)
    return run, printed


def assert_like_off(run, *flags, **more):
    off = train("--memoize=off", *flags, **more)[0]
    actual, expected = read_weights(run), read_weights(off)
    assert actual.keys() == expected.keys()
    for name in expected:
        error = max(abs(a - b) for a, b in zip(actual[name], expected[name], strict=True))
        assert error <= 1e-5, (flags, name, error)
    for line, wanted in zip(read_metrics(run), read_metrics(off), strict=True):
        for key in ("train_loss", "val_loss", "val_accuracy"):
            assert abs(line[key] - wanted[key]) <= 1e-5, (flags, key, line, wanted)


def expect_new_table(*flags, **more):
    assert_like_off(expect(True, *flags, **more)[0], *flags, **more)


def flip_bit(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)


def list_tables():
    return set(tables.glob("*/*"))


train("--memoize=off", "--steps=1", out=pretrained.parent)
assert len(read_weights(pretrained.parent)["head.bias"]) == 3
assert "old.weight" not in read_weights(pretrained.parent)

first, printed = expect(True)
assert "results of 'features'" in printed and "spared the training steps" in printed, printed
assert_like_off(first)
assert read_weights(first)["head.weight"] != read_weights(pretrained.parent)["head.weight"]
(table,) = list_tables()


def assert_like_first(run):
    assert read_weights(run) == read_weights(first)


print("whatever comes after the cut shares the table")
assert_like_first(expect(False)[0])
assert_like_off(expect(False, "--lr=0.1", "--seed=1")[0], "--lr=0.1", "--seed=1")
other_head = root / "other_head.mlir"
hidden = "%wide = stan.dense %features {units = 16}\n%old = stan.dense %wide"
other_head.write_text(model.read_text().replace("%old = stan.dense %features", hidden))
expect(False, "--optimizer=nesterov", "--lr=0.01", source=other_head)

print("so does another seed's held-out split")
whole = root / "whole"
shutil.copytree(data, whole, ignore=shutil.ignore_patterns("val-*"))
expect(True, f"--data={whole}")
assert_like_off(expect(False, f"--data={whole}", "--seed=2")[0], f"--data={whole}", "--seed=2")

print("streaming, going without the cache and resuming change no bit")
run, printed = expect(False, "--data-memory=5kB")
assert "streaming the table from disk" in printed, printed
assert_like_first(run)
kept = list_tables()
assert_like_first(expect(True, "--memo-cache=0")[0])
assert_like_first(expect(True, "--memo-cache=0", "--data-memory=5kB")[0])
assert list_tables() == kept
stopped = expect(False, "--steps=30")[0]
assert_like_first(expect(False, "--resume", out=stopped)[0])

print("a changed weight, sample, mean or setting does not")
changed = root / "changed.safetensors"
header, _, start = split_header(pretrained)
for name in ("conv.weight", "norm.running_var"):
    shutil.copy(pretrained, changed)
    flip_bit(changed, start + header[name]["data_offsets"][1] - struct.calcsize("f"))
    expect(True, f"--init={changed}")
for name in ("train-images", "val-images"):
    shutil.copytree(data, root / name)
    flip_bit(root / name / name, -1)
    expect_new_table(f"--data={root / name}")
shifted = root / "shifted.mlir"
for setting in ("mean = 1", "scale = 0.004"):
    shifted.write_text(model.read_text().replace("6, 6],", f"6, 6], {setting},"))
    expect_new_table(source=shifted)
expect_new_table("--set=lrn.alpha=0.5")

print("a damaged table is filled again")
good = table.read_bytes()
another = next(path for path in list_tables() - kept).read_bytes()
middle = len(good) // 2
damages = [b"", good[:middle], good[:middle] + bytes([good[middle] ^ 1]) + good[middle + 1 :]]
for content in [*damages, another, good.replace(b'_version":"1', b'_version":"2')]:
    table.write_bytes(content)
    run, printed = expect(True)
    assert "replacing it" in printed, printed
    assert_like_first(run)
expect(False)

print("the tables that were used longest ago make room")
expect(True, "--set=lrn.alpha=0.25", f"--memo-cache={len(good) * 5 // 2}")
assert len(list_tables()) == 2 and table in list_tables()

print("of runs that start together, one fills")
with ThreadPoolExecutor() as pool:
    runs = list(pool.map(lambda _: train("--set=lrn.alpha=0.125"), range(3)))
assert sum("filling a table" in printed for _, printed in runs) == 1

print("the run's folder has the whole net")
predict = ["stan", "predict", first, "--device=cpu", "--input", data / "val-images"]
lines = subprocess.check_output(predict, text=True).splitlines()
labels = (data / "val-labels").read_bytes()[8:]
right = sum(int(line.split()[1]) == label for line, label in zip(lines, labels, strict=True))
assert right / len(labels) == read_metrics(first)[-1]["val_accuracy"] > 0.5
subprocess.run(["stan", "export", first, "-o", root / "whole.onnx"], check=True)
assert b"conv.weight" in (root / "whole.onnx").read_bytes()

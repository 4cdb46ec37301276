"""Data sets as NumPy files, which a trainer loads at once."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
from matplotlib.image import imread

Bytes: TypeAlias = "np.typing.NDArray[np.uint8]"
# Each is a name, inputs and labels.
Splits: TypeAlias = Iterator[tuple[str, Bytes, Bytes]]


def spread(count: int, most: int | None) -> slice:
    """Picks from all of a set, which may be sorted by class."""
    return slice(None, None, -(-count // (most or count)))


def read_idx(folder: Path, name: str, header_bytes: int) -> Bytes:
    plain = folder / name
    if plain.exists():
        return np.fromfile(plain, "u1", offset=header_bytes)
    data = gzip.decompress((folder / f"{name}.gz").read_bytes())
    return np.frombuffer(data, "u1", offset=header_bytes)


def read_mnist(folder: Path, most: int | None) -> Splits:
    for split, prefix in (("train", "train"), ("val", "t10k")):
        images = read_idx(folder, f"{prefix}-images-idx3-ubyte", 16).reshape(-1, 28, 28)
        labels = read_idx(folder, f"{prefix}-labels-idx1-ubyte", 8)
        yield split, images[:most], labels[:most]


def read_cifar(folder: Path, most: int | None) -> Splits:
    """From the binary batches, or else from train/CLASS/* and test/CLASS/*."""
    for split, batches, name in (("train", "data_batch_*", "train"), ("val", "test_batch", "test")):
        if files := sorted(folder.glob(f"{batches}.bin")):
            records = np.concatenate([np.fromfile(file, "u1") for file in files])
            records = records.reshape(-1, 1 + 3 * 32 * 32)[:most]
            yield split, records[:, 1:].reshape(-1, 3, 32, 32), records[:, 0]
        elif files := sorted(folder.glob(f"{name}/*/*.jpg")):
            classes = sorted({file.parent.name for file in files})
            files = files[spread(len(files), most)]
            images = np.stack([imread(file).transpose(2, 0, 1) for file in files])
            labels = np.array([classes.index(file.parent.name) for file in files], "u1")
            yield split, images, labels
        else:
            raise ValueError(f"'{folder}' has neither {batches}.bin nor {name}/CLASS/*.jpg")


def draw_noise(samples: int, shape: tuple[int, ...]) -> Splits:
    draw = np.random.default_rng(0).integers
    for split, count in (("train", samples), ("val", 10)):
        yield split, draw(256, size=(count, *shape), dtype="u1"), draw(10, size=count, dtype="u1")


def save(splits: Splits, folder: Path) -> Path:
    for split, inputs, labels in splits:
        np.save(folder / f"{split}_x.npy", np.ascontiguousarray(inputs))
        np.save(folder / f"{split}_y.npy", labels)
    return folder


def count_samples(folder: Path) -> int:
    return len(np.load(folder / "train_y.npy"))

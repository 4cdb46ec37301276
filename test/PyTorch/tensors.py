"""Reads, writes and compares fp32 tensors."""

import json
from pathlib import Path

import numpy as np


def read_safetensors(path):
    data = Path(path).read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    del header["__metadata__"]
    return {
        name: np.frombuffer(data[start:][slice(*entry["data_offsets"])], "f4").reshape(
            entry["shape"]
        )
        for name, entry in header.items()
    }


def write_safetensors(path, tensors):
    header, data = {}, b""
    for name, tensor in tensors.items():
        offsets = [len(data), len(data) + tensor.nbytes]
        header[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": offsets}
        data += tensor.tobytes()
    text = json.dumps(header).encode()
    Path(path).write_bytes(len(text).to_bytes(8, "little") + text + data)


def relative_error(actual, expected, floor=0.0):
    assert actual.shape == expected.shape, f"{actual.shape} should be {expected.shape}"
    return float(np.abs(actual - expected).max() / max(np.abs(expected).max(), floor))

"""caffe_solvers.py FOLDER: trains y = w x + b with each of Caffe's solvers and rate policies.

Every sample has x = 1 and target 0, and w starts at 2. Without a bias, the gradient is w.
"""

import json
import math
import struct
import subprocess
import sys
from pathlib import Path

NET = """net_param {
  layer { type: "HDF5Data" top: "x" top: "t" hdf5_data_param { batch_size: 2 } }
  layer { type: "InnerProduct" bottom: "x" top: "y" %s
          inner_product_param { num_output: 1 weight_filler { value: 2 } %s } }
  layer { type: "EuclideanLoss" bottom: "y" bottom: "t" }
}"""

# The base rate is 1/2, and a plain step at rate r multiplies w by 1 - r.
ONCE = "lr_policy: 'fixed' max_iter: 1 "
CASES = {
    "lr_policy: 'fixed' max_iter: 3": 2 * (1 / 2) ** 3,
    "lr_policy: 'step' gamma: 0.5 stepsize: 2 max_iter: 3": 2 * (1 / 2) * (1 / 2) * (3 / 4),
    "lr_policy: 'exp' gamma: 0.5 max_iter: 3": 2 * (1 / 2) * (3 / 4) * (7 / 8),
    "lr_policy: 'inv' gamma: 1 power: 2 max_iter: 3": 2 * (1 / 2) * (7 / 8) * (17 / 18),
    "lr_policy: 'multistep' gamma: 0.5 stepvalue: 1 max_iter: 3": 2 * (1 / 2) * (3 / 4) * (3 / 4),
    "lr_policy: 'poly' power: 2 max_iter: 2": 2 * (1 / 2) * (7 / 8),
    f"lr_policy: 'sigmoid' gamma: {math.log(3)} stepsize: 1 max_iter: 3": (
        2 * (7 / 8) * (3 / 4) * (5 / 8)
    ),
    # v = 1, then 1/2 + 1/4. With the rate outside v, w would end at 1/2.
    "lr_policy: 'exp' gamma: 0.5 momentum: 0.5 max_iter: 2": 2 - 1 - 3 / 4,
    ONCE + "weight_decay: 0.5": 2 - (2 + 1) / 2,
    ONCE + "weight_decay: 0.5 regularization_type: 'L1'": 2 - (2 + 1 / 2) / 2,
    # Two passes sum to 4, which is clipped to 1, halved, and only then decayed.
    ONCE + "weight_decay: 0.5 clip_gradients: 1 iter_size: 2": 2 - (1 / 2 + 1) / 2,
    # v = 1, then 3/4; each step is 3/2 of v less 1/2 of the v before.
    "type: 'Nesterov' lr_policy: 'fixed' momentum: 0.5 max_iter: 2": 2 - 3 / 2 - (9 / 8 - 1 / 2),
    # m = 1, v = 1, and the corrections cancel. PyTorch's epsilon would give 2 - 1/3.
    ONCE + "type: 'Adam' momentum: 0.5 momentum2: 0.75 delta: 1": 2 - 1 / (1 + 1) / 2,
    ONCE + "type: 'AdaGrad' delta: 3": 2 - 2 / (2 + 3) / 2,
    ONCE + "type: 'RMSProp' rms_decay: 0.75 delta: 1": 2 - 2 / (1 + 1) / 2,
    ONCE + "type: 'AdaDelta' momentum: 0.75 delta: 3": 2 - 2 * math.sqrt(3 / (1 + 3)) / 2,
}

folder = Path(sys.argv[1])
(folder / "data").mkdir(parents=True)
for split in ["train", "val"]:
    for role, value in [("x", 1), ("y", 0)]:
        idx = struct.pack(">3I4f", 0xD02, 4, 1, *[value] * 4)
        (folder / "data" / f"{split}_{role}").write_bytes(idx)


def check(name, solver, expected):
    model = folder / f"{name}.prototxt"
    model.write_text("base_lr: 0.5 " + solver)
    flags = ["--data", folder / "data", "--out", folder / name, "--device", "cpu"]
    subprocess.run(["stan", "train", model, *flags], check=True)
    saved = (folder / name / "weights.safetensors").read_bytes()
    start = 8 + struct.unpack_from("<Q", saved)[0]
    for parameter, value in expected.items():
        offset = json.loads(saved[8:start])[parameter]["data_offsets"][0]
        (found,) = struct.unpack_from("<f", saved, start + offset)
        if not math.isclose(found, value, rel_tol=1e-6):
            sys.exit(f"{parameter} is {found}, not {value}, after {solver}")


for number, (fields, weight) in enumerate(CASES.items()):
    check(str(number), f"{fields} {NET % ('', 'bias_term: false')}", {"y.weight": weight})

# Both gradients are 3. Multipliers go by position, so the bias has 1 and 1, and is decayed.
net = NET % ("param { lr_mult: 2 decay_mult: 3 }", "bias_filler { value: 1 }")
check(
    "multipliers",
    f"{ONCE} weight_decay: 0.5 {net}",
    {"y.weight": 2 - (3 + 3), "y.bias": 1 - (3 + 1 / 2) / 2},
)

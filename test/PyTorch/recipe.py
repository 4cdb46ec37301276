"""Checks label smoothing, one cycle, averaging and the test-time flip against PyTorch's.

python3 test/PyTorch/recipe.py --stan build/bin/stan --device cuda
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import OrderedDict
from pathlib import Path

import numpy as np
import torch
from tensors import read_safetensors, relative_error, write_safetensors
from torch import nn
from torch.optim import swa_utils

BOUND = 1e-5
EPOCHS, BATCH, SAMPLES, RATE, SMOOTHING, DECAY = 4, 8, 29, 0.2, 0.15, 0.8


def get_weights(net):
    tensors = net.state_dict().items()
    return {name: x.numpy().astype("f4") for name, x in tensors if x.is_floating_point()}


def train_in_pytorch(net, x, y):
    """Returns the averaged weights, the last epoch's metrics, and the predictions."""
    optimizer = torch.optim.SGD(net.parameters(), RATE, momentum=0.9, nesterov=True)
    batches = list(zip(x.split(BATCH), y.split(BATCH), strict=True))
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, RATE, total_steps=EPOCHS * len(batches), cycle_momentum=False
    )
    update = swa_utils.get_ema_multi_avg_fn(DECAY)
    average = swa_utils.AveragedModel(net, multi_avg_fn=update, use_buffers=True).eval()
    for _ in range(EPOCHS):
        total = 0
        for images, labels in batches:
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(net(images), labels, label_smoothing=SMOOTHING)
            loss.backward()
            optimizer.step()
            schedule.step()
            average.update_parameters(net)
            total += loss.item() * len(labels)
    logits = (average(x) + average(x.flip(3))).detach() / 2
    metrics = {
        "train_loss": total / len(y),
        "val_loss": nn.functional.cross_entropy(logits, y).item(),
        "val_accuracy": (logits.argmax(1) == y).double().mean().item(),
    }
    return get_weights(average.module), metrics, logits.numpy()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stan", required=True, help="the stan binary")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    options = parser.parse_args()

    torch.manual_seed(0)
    layers = OrderedDict(conv=nn.Conv2d(2, 4, 3, bias=False), norm=nn.BatchNorm2d(4))
    layers |= OrderedDict(tanh=nn.Tanh(), flat=nn.Flatten(), fc=nn.Linear(48, 5))
    net = nn.Sequential(layers).double()
    x, y = torch.randn(SAMPLES, 2, 5, 6), torch.randint(5, (SAMPLES,))
    device = [f"--device={options.device}", "--precision=fp32"]

    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        write_safetensors(root / "start.safetensors", get_weights(net))
        for split in ["train", "val"]:
            np.save(root / f"{split}_x.npy", x.numpy())
            np.save(root / f"{split}_y.npy", y.numpy())
        command = [options.stan, "train", Path(__file__).with_suffix(".mlir"), *device]
        command += ["--data", root, "--out", root / "run", "--init", root / "start.safetensors"]
        command += ["--no-shuffle", "--schedule=one-cycle", "--test-flip"]
        command += [f"--label-smoothing={SMOOTHING}", f"--average-decay={DECAY}"]
        subprocess.run(command, check=True)
        command = [options.stan, "predict", root / "run", *device, "--input", root / "val_x.npy"]
        subprocess.check_output([*command, "-o", root / "logits.npy"])
        weights = read_safetensors(root / "run/weights.safetensors")
        metrics = json.loads((root / "run/metrics.jsonl").read_text().splitlines()[-1])
        logits = np.load(root / "logits.npy")

    wanted_weights, wanted_metrics, wanted_logits = train_in_pytorch(net, x.double(), y)
    assert weights.keys() == wanted_weights.keys()
    errors = {name: relative_error(weights[name], wanted_weights[name]) for name in weights}
    errors |= {key: abs(metrics[key] - value) for key, value in wanted_metrics.items()}
    errors["predictions"] = relative_error(logits, wanted_logits)
    for name, error in errors.items():
        print(f"{name}: {error:.1e} (at most {BOUND})")
    return 0 if all(error <= BOUND for error in errors.values()) else 1


if __name__ == "__main__":
    sys.exit(main())

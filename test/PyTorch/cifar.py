"""Trains ResNet-18 on CIFAR-10's image folders with PyTorch and with STAN, by one recipe.

python3 test/PyTorch/cifar.py --stan build/bin/stan --data cifar10 --out runs

Fails if the mean accuracies over the seeds differ by more than half a point.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
import torchvision
from torch import nn
from torch.nn import functional as F

BOUND = 0.005
BATCH, PADDING, WARMUP = 256, 4, 0.1
SGD = {"lr": 0.2, "momentum": 0.9, "weight_decay": 5e-4}


def make_net(seed):
    """With the usual first layers for 32x32 images."""
    torch.manual_seed(seed)
    net = torchvision.models.resnet18(num_classes=10)
    net.conv1 = nn.Conv2d(3, 64, 3, padding=1, bias=False)
    net.maxpool = nn.Identity()
    return net


def load(folder, device):
    images, labels = zip(*torchvision.datasets.ImageFolder(folder, np.asarray))
    pixels = torch.tensor(np.stack(images), device=device).permute(0, 3, 1, 2)
    return pixels / 255, torch.tensor(labels, device=device)


def augment(x):
    count, _, side, _ = x.shape
    rows, columns = torch.randint(2 * PADDING + 1, (2, count, 1)) + torch.arange(side)
    columns = torch.where(torch.rand(count, 1) < 0.5, columns, columns.flip(1))
    samples = torch.arange(count)[:, None, None]
    padded = F.pad(x, [PADDING] * 4)
    return padded[samples, :, rows[:, :, None], columns[:, None, :]].permute(0, 3, 1, 2)


def train_with_pytorch(seed, training, test, options):
    net = make_net(seed).to(options.device, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(net.parameters(), nesterov=True, **SGD)
    x, y = training
    steps = options.epochs * math.ceil(len(x) / BATCH)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer,
        lambda i: min(1, (i + 1) / (WARMUP * steps)) * (1 + math.cos(math.pi * i / steps)) / 2,
    )
    for _ in range(options.epochs):
        images = augment(x)
        for ids in torch.randperm(len(x), device=options.device).split(BATCH):
            with torch.autocast("cuda", torch.bfloat16, enabled=options.device == "cuda"):
                loss = F.cross_entropy(net(images[ids]), y[ids])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
    x, y = test
    with torch.no_grad():
        guesses = torch.cat([net.eval()(batch).argmax(1) for batch in x.split(BATCH)])
    accuracy = (guesses == y).float().mean().item()
    print(f"seed {seed}: PyTorch reaches {accuracy:.2%}", flush=True)
    return accuracy


def train_with_stan(seed, options, more_flags):
    run = options.out / f"seed{seed}"
    flags = SGD | {"optimizer": "nesterov", "schedule": "cosine", "lr_warmup": WARMUP}
    flags |= {"batch_size": BATCH, "crop_padding": PADDING, "epochs": options.epochs}
    flags |= {"data": options.data, "out": run, "device": options.device, "seed": seed}
    arguments = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
    model = run.with_suffix(".onnx")
    subprocess.run([options.stan, "train", model, "--flip", *arguments, *more_flags], check=True)
    accuracy = json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])["val_accuracy"]
    print(f"seed {seed}: STAN reaches {accuracy:.2%}", flush=True)
    return accuracy


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to stan train.")
    parser.add_argument("--stan", required=True, help="the stan binary")
    parser.add_argument("--data", type=Path, required=True, help="holds train/ and test/")
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda")
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options, more_flags = parser.parse_known_args()

    options.out.mkdir(parents=True)
    for seed in options.seeds:
        path, sample = options.out / f"seed{seed}.onnx", torch.zeros(2, 3, 32, 32)
        torch.onnx.export(make_net(seed), (sample,), path, dynamo=False, do_constant_folding=False)
    with ThreadPoolExecutor(1) as pool:
        ours = pool.map(lambda seed: train_with_stan(seed, options, more_flags), options.seeds)
        splits = [load(options.data / split, options.device) for split in ["train", "test"]]
        theirs = [train_with_pytorch(seed, *splits, options) for seed in options.seeds]
        difference = statistics.mean(ours) - statistics.mean(theirs)
    print(f"on average, STAN is {100 * difference:+.2f} points from PyTorch")
    return 0 if abs(difference) <= BOUND else 1


if __name__ == "__main__":
    sys.exit(main())

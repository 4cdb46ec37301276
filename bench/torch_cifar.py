"""torch_cifar.py DATA EPOCHS SEEDS: the net and recipe of examples/cifar10_fast.mlir, in PyTorch.

The step is compiled, in bf16 and one CUDA graph, and the data is on the GPU. It speaks as
torch_worker.py does.
"""

import math
import sys
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad
from torch_worker import await_turn, record, say, warm_up

BATCH, SIZE = 512, 32
RATE, MOMENTUM, WEIGHT_DECAY, PEAK = 0.5, 0.9, 5e-4, 0.25
SMOOTHING, AVERAGE_DECAY, PADDING, CUTOUT = 0.2, 0.99, 4, 16
DEVICE = "cuda"


def convolve(channels: int, filters: int, pools: bool = False) -> nn.Module:
    pool = [nn.MaxPool2d(2)] if pools else []
    conv = nn.Conv2d(channels, filters, 3, padding=1, bias=False)
    norm = nn.BatchNorm2d(filters)
    norm.weight.requires_grad = False
    return nn.Sequential(conv, *pool, norm, nn.GELU())


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(convolve(width, width), convolve(width, width))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.branch(x)


def build() -> nn.Module:
    net = nn.Sequential(
        *(convolve(3, 64), convolve(64, 128, True), Residual(128)),
        *(convolve(128, 256, True), convolve(256, 512, True), Residual(512)),
        *(nn.MaxPool2d(4), nn.Flatten(), nn.Linear(512, 10, bias=False)),
    )
    return net.to(DEVICE).to(memory_format=torch.channels_last)


def augment(padded: Tensor, ids: Tensor) -> Tensor:
    """From channels-last images with their padding."""

    def draw(choices: int) -> Tensor:
        return torch.randint(choices, (BATCH, 1, 1), device=DEVICE)

    rows, columns = torch.arange(SIZE, device=DEVICE)[:, None], torch.arange(SIZE, device=DEVICE)
    mirrored = torch.where(draw(2) == 1, SIZE - 1 - columns, columns)
    x = padded[ids[:, None, None], rows + draw(2 * PADDING + 1), mirrored + draw(2 * PADDING + 1)]
    down, across = rows - draw(SIZE) + CUTOUT // 2, columns - draw(SIZE) + CUTOUT // 2
    is_cut = (down >= 0) & (down < CUTOUT) & (across >= 0) & (across < CUTOUT)
    return x.masked_fill(is_cut[..., None], 0).permute(0, 3, 1, 2)


def one_cycle(step: int, steps: int) -> float:
    peak = PEAK * steps - 1
    start, end, share = 0.04, 1.0, step / peak
    if step > peak:
        start, end, share = 1, 4e-6, (step - peak) / (steps - 1 - peak)
    return end + (start - end) * (1 + math.cos(math.pi * share)) / 2


class Recipe:
    """It leaves out an epoch's short last batch."""

    def __init__(self, data: Path) -> None:
        x, self.labels, test, self.test_labels = (
            torch.from_numpy(np.load(data / f"{name}.npy")).to(DEVICE)
            for name in ("train_x", "train_y", "val_x", "val_y")
        )
        std, mean = torch.std_mean(x.float(), (0, 2, 3), keepdim=True)
        self.test = ((test - mean) / std).bfloat16()
        padded = ((pad(x, [PADDING] * 4) - mean) / std).bfloat16()
        self.padded = padded.permute(0, 2, 3, 1).contiguous()
        self.net, self.average = build(), build().eval()
        self.ids = torch.arange(BATCH, device=DEVICE)
        self.rate = torch.zeros((), device=DEVICE)
        self.optimizer = torch.optim.SGD(
            self.net.parameters(), self.rate, MOMENTUM, 0, WEIGHT_DECAY, nesterov=True, fused=True
        )
        self.compiled = torch.compile(self.get_loss, options={"coordinate_descent_tuning": True})
        warm_up(self.step)
        self.replay = record(self.step)

    def get_loss(self) -> Tensor:
        with torch.autocast(DEVICE, torch.bfloat16, cache_enabled=False):
            logits = self.net(augment(self.padded, self.ids)) / 8
            return cross_entropy(logits, self.labels[self.ids].long(), label_smoothing=SMOOTHING)

    def step(self) -> None:
        self.optimizer.zero_grad(set_to_none=True)
        self.compiled().backward()
        self.optimizer.step()
        averages, values = (
            [each for each in net.state_dict().values() if each.is_floating_point()]
            for net in (self.average, self.net)
        )
        torch._foreach_lerp_(averages, values, 1 - AVERAGE_DECAY)

    def train(self, seed: int, epochs: int) -> float:
        """Returns the seconds that it took."""
        torch.manual_seed(seed)
        self.net.load_state_dict(build().state_dict())
        self.average.load_state_dict(self.net.state_dict())
        for state in self.optimizer.state.values():
            state["momentum_buffer"].zero_()
        steps = len(self.labels) // BATCH
        torch.cuda.synchronize()
        start = time.monotonic()
        for epoch in range(epochs):
            order = torch.randperm(len(self.labels), device=DEVICE)
            for step, ids in enumerate(order.split(BATCH)[:steps], epoch * steps):
                self.ids.copy_(ids)
                self.rate.fill_(RATE * one_cycle(step, epochs * steps))
                self.replay()
        torch.cuda.synchronize()
        return time.monotonic() - start

    @torch.inference_mode()
    def score(self) -> float:
        with torch.autocast(DEVICE, torch.bfloat16):
            logits = [self.average(x) + self.average(x.flip(3)) for x in self.test.split(2000)]
        return (torch.cat(logits).argmax(1) == self.test_labels).float().mean().item()


def main(data: str, epochs: str, seeds: str) -> None:
    torch.backends.cudnn.benchmark = True
    recipe = Recipe(Path(data))
    await_turn(DEVICE)
    runs = []
    for seed in range(int(seeds)):
        seconds = recipe.train(seed, int(epochs))
        runs.append(
            {"seed": seed, "epochs": int(epochs), "seconds": seconds, "accuracy": recipe.score()}
        )
    say(runs=runs)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Memoized training of memoized.mlir in double precision, by the definitions alone.

It shares no method with STAN: it keeps every measured value, and each guard is a function of
that history.
"""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch.nn import functional

SHAPE, CLASSES = (2, 8, 7), 4
WEIGHTS = {"conv1": (5, 2, 3, 3), "conv2": (9, 5, 3, 3), "fc1": (19, 81), "fc2": (CLASSES, 19)}
GUARDED = ("conv1", "conv2", "fc1")
# The low 32 bits of the XXH3-64 of each layer's name.
SALTS = {"conv1": 0x29494EE0, "conv2": 0x56E40AA1, "fc1": 0x845AA679}
BATCH, SEED, RATE, MOMENTUM = 6, 5, 0.03, 0.5


@dataclass(frozen=True)
class Run:
    guard: str = "off"
    threshold: float = 0
    warmup: int = 1
    measure: int = 1
    reuse: int = 1
    periods: int = 3
    mega_batch: int | None = None
    memory: int | None = None
    meprop: int | None = None
    # Such as {"fc1.weight.l1": 0.01}.
    penalties: dict[str, float] = field(default_factory=dict)

    @property
    def epochs(self):
        return self.warmup + self.periods * (self.measure + self.reuse)


def draw_epoch_key(epoch):
    """The first number of the SplitMix64 stream named by the seed, "masks" and the epoch."""

    def after(state):
        bits = (state + 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        return bits ^ bits >> 31

    state = SEED
    for word in [*b"masks", epoch]:
        state = after(state) ^ word
    return after(after(state)) % 2**32


def draw_coins(layer, epoch, ids, shape):
    """As `stan.random` defines them."""

    def mix(x):
        x = (x ^ x >> 16) * np.uint32(0x7FEB352D)
        x = (x ^ x >> 15) * np.uint32(0x846CA68B)
        return x ^ x >> 16

    golden = 0x9E3779B9
    key = np.array([(draw_epoch_key(epoch) + SALTS[layer] * golden) % 2**32], np.uint32)
    samples = mix(mix(key) ^ np.array(ids, np.uint32))
    places = np.arange(np.prod(shape[1:]), dtype=np.uint32) * np.uint32(golden)
    return torch.tensor((mix(samples[:, None] + places) >> 8) / 2**24).reshape(shape)


def autocorrelation(history):
    deviations = history - history.mean(0)
    return (deviations[1:] * deviations[:-1]).sum(0) / deviations.square().sum(0)


def consult(run, history, coins):
    """Returns which outputs are reused, and their values. `history` has the oldest first."""
    last = history[-1]
    match run.guard:
        case "last":
            return last < run.threshold, last
        case "lite":
            return last < run.threshold, torch.zeros_like(last)
        case "counter":
            counter = torch.ones_like(last)
            for y in history:
                counter = (counter + torch.where(y < run.threshold, 1, -1)).clamp(0, 3)
            return counter >= 2, torch.zeros_like(last)
        case "corr":
            return (autocorrelation(history) >= run.threshold) & (len(history) >= 3), last
        case "random":
            return coins < run.threshold, last
    raise ValueError(run.guard)


def list_steps(run, samples):
    """Yields each step's sample ids, epoch and phase, and whether all history ends before it."""
    batches = [ids.tolist() for ids in torch.arange(samples).split(BATCH)]
    for epoch in range(run.warmup):
        yield from ((ids, epoch, "dense", False) for ids in batches)
    phases = ["measure"] * run.measure + ["reuse"] * run.reuse
    size = run.mega_batch or len(batches)
    for start in range(run.warmup, run.epochs, len(phases)):
        for first in range(0, len(batches), size):
            for epoch, phase in enumerate(phases, start):
                for index, ids in enumerate(batches[first : first + size]):
                    forgets = bool(run.mega_batch) and epoch == start and index == 0
                    yield ids, epoch, "dense" if run.guard == "off" else phase, forgets


class Simulation:
    def __init__(self, run, start):
        self.run = run
        self.weights = {k: torch.tensor(v).double().requires_grad_() for k, v in start.items()}
        # By layer and sample id.
        self.history = {}
        # Of the guarded layers' multiply-adds in the latest step.
        self.reused_work = self.work = 0

    def guard(self, layer, dot, ids, epoch, phase):
        cost = self.weights[f"{layer}.weight"][0].numel()
        self.work += cost * dot[0].numel()
        if phase == "measure":
            for sample, y in zip(ids, dot.detach(), strict=True):
                self.history.setdefault((layer, sample), []).append(y)
        if phase != "reuse":
            return dot
        history = torch.stack([torch.stack(self.history[layer, sample]) for sample in ids], 1)
        is_reused, value = consult(self.run, history, draw_coins(layer, epoch, ids, dot.shape))
        self.reused_work += cost * is_reused.sum().item()
        # The gradient is that of the computed value.
        return dot + torch.where(is_reused, value - dot, 0).detach()

    def keep_largest(self, gradient):
        least = gradient.abs().topk(self.run.meprop).values[:, -1:]
        return torch.where(gradient.abs() >= least, gradient, 0)

    def forward(self, x, *step):
        def layer(name, product, x, **options):
            dot = product(x, self.weights[f"{name}.weight"], **options)
            if name in GUARDED:
                dot = self.guard(name, dot, *step)
            return dot + self.weights[f"{name}.bias"].reshape(-1, *[1] * (dot.dim() - 2))

        self.reused_work = self.work = 0
        x = layer("conv1", functional.conv2d, (x.double() - 128) / 64, padding=1).relu()
        x = layer("conv2", functional.conv2d, x, stride=2).tanh()
        hidden = layer("fc1", functional.linear, x.flatten(1))
        if self.run.meprop:
            hidden.register_hook(self.keep_largest)
        return layer("fc2", functional.linear, hidden.tanh())

    def penalty(self):
        total = 0
        for setting, factor in self.run.penalties.items():
            name, _, kind = setting.rpartition(".")
            weight = self.weights[name]
            total += factor * {"l1": weight.abs(), "l2": weight.square() / 2}[kind].sum()
        return total


def train(run, start, x, y):
    """Returns the weights, and the share of work reused in each epoch's worth of steps."""
    net = Simulation(run, start)
    optimizer = torch.optim.SGD(net.weights.values(), lr=RATE, momentum=MOMENTUM)
    shown = []
    for ids, epoch, phase, forgets in list_steps(run, len(x)):
        if forgets:
            net.history.clear()
        optimizer.zero_grad()
        loss = functional.cross_entropy(net.forward(x[ids], ids, epoch, phase), y[ids])
        (loss + net.penalty()).backward()
        optimizer.step()
        shown.append((net.reused_work / net.work, len(ids)))
    reused, samples = np.reshape(shown, (run.epochs, -1, 2)).sum(1).T
    return {k: v.detach().numpy() for k, v in net.weights.items()}, reused / samples

"""The nets that are measured, and the targets that they are held to."""

from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent


@dataclass(frozen=True)
class Net:
    section: str
    batch: int
    shape: tuple[int, ...]
    # The samples in an epoch, by device. A GPU gets as many as the real data set has.
    samples: dict[str, int]
    # How many times as fast as the best peer a step should be, by device.
    targets: dict[str, float]


def example(batch: int, shape: tuple[int, ...], cpu_steps: int, *targets: float) -> Net:
    samples = {"cuda": 50_000 if shape[0] == 3 else 60_000, "cpu": cpu_steps * batch}
    return Net("examples", batch, shape, samples, {"cuda": targets[0], "cpu": targets[1]})


def unseen(batch: int, shape: tuple[int, ...], cpu_steps: int) -> Net:
    samples = {"cuda": 51_200, "cpu": cpu_steps * batch}
    return Net("unseen", batch, shape, samples, {"cuda": 1, "cpu": 1})


NETS = {
    "mlp": example(32, (784,), 300, 5, 1.5),
    "lenet": example(100, (1, 28, 28), 48, 4, 1.5),
    "cifar10_quick": example(100, (3, 32, 32), 16, 2.5, 1),
    "cifar10_full": example(100, (3, 32, 32), 16, 2.5, 1),
    "resnet18": example(128, (3, 32, 32), 1, 1.25, 1),
    # These come from ONNX. Do not tune on them: they show how far the rest carries over.
    "deep_mlp": unseen(128, (256,), 100),
    "signal_cnn": unseen(64, (4, 512), 24),
    "norm_cnn": unseen(128, (3, 32, 32), 8),
    "depthwise_cnn": unseen(64, (3, 32, 32), 12),
    "alexnet": Net("large", 128, (3, 224, 224), {"cuda": 2560}, {"cuda": 1}),
    "overfeat": Net("large", 128, (8, 221, 221), {"cuda": 256}, {"cuda": 1}),
}
UNSEEN_MEAN_TARGET = {"cuda": 2}
SWEPT_NETS = ("mlp", "lenet", "cifar10_quick")
SWEPT_BATCHES = (8, 64, 512, 4096)
THREADED_NETS = ("mlp", "lenet", "cifar10_quick")
BF16_NETS = ("mlp", "lenet", "cifar10_quick", "resnet18")

COLD_START_SECONDS = 15
CACHED_START_SECONDS = 1
TRAINER_BYTES = 5_000_000
MNIST_ACCURACY = 0.99
MNIST_SECONDS = 0.15

DEFAULT_PRECISION = {"cuda": "bf16", "cpu": "fp32"}
# Every peer has the same optimizer.
LEARNING_RATE, MOMENTUM, WEIGHT_DECAY = 1e-3, 0.9, 5e-4


@dataclass(frozen=True)
class Case:
    """All that decides which trainer is compiled."""

    net: str
    device: str
    batch: int
    precision: str

    @staticmethod
    def usual(net: str, device: str) -> "Case":
        return Case(net, device, NETS[net].batch, DEFAULT_PRECISION[device])

    def __str__(self) -> str:
        return f"{self.net}-{self.device}-{self.batch}-{self.precision}"

"""The experiments on memoization, with the thesis's figures and our targets."""

from dataclasses import dataclass

from catalog import NETS

GUARDS = ("last", "lite", "counter", "corr", "random")
LOWERINGS = ("warp", "tile", "select")


@dataclass(frozen=True)
class Trainer:
    """All that decides which trainer is compiled."""

    net: str
    device: str
    guard: str = "off"
    # "all" convolutions, "c1" for the first, or "r1" for those that the model marks.
    layers: str = "all"
    lowering: str = "auto"
    frozen: str = ""
    meprop: int = 0

    def __str__(self) -> str:
        words = [self.net, self.device, self.guard, self.layers, self.lowering]
        return "-".join(words + ["frozen"] * bool(self.frozen) + ["meprop"] * bool(self.meprop))


@dataclass(frozen=True)
class Variant:
    """A row of one of the thesis's tables. One that has no published loss is ours."""

    guard: str
    layers: str = "all"
    threshold: float | None = None
    loss: float | None = None
    memory: str = ""


@dataclass(frozen=True)
class Study:
    """The rows of a table that share a net, with the dense run and the random controls."""

    table: str
    net: str
    epochs: int
    variants: tuple[Variant, ...]


STUDIES = (
    Study(
        "5.1",
        "thesis_lrn",
        10,
        (
            Variant("off", loss=0.89, memory="347 MB"),
            Variant("random", threshold=0.5),
            Variant("corr", threshold=0.9, loss=0.9, memory="60 GB"),
            Variant("corr", threshold=0.5, loss=0.899, memory="60 GB"),
            Variant("corr", threshold=0.1, loss=0.908, memory="60 GB"),
            Variant("last", threshold=0),
            Variant("last", threshold=0.5, loss=1.5, memory="10 GB"),
            Variant("last", threshold=10, loss=1.33, memory="10 GB"),
            Variant("lite", threshold=0),
            Variant("lite", threshold=0.5, loss=1.4, memory="620 MB"),
            Variant("lite", threshold=10, loss=1.8, memory="620 MB"),
        ),
    ),
    Study(
        "6.1",
        "thesis_lenet",
        120,
        (
            Variant("off", loss=0.0279, memory="1x"),
            Variant("random", threshold=0.5, loss=0.0276),
            Variant("last", threshold=0),
            Variant("last", threshold=10, loss=0.0275, memory="4x"),
        ),
    ),
    Study(
        "6.1",
        "thesis_lrn",
        120,
        (
            Variant("off", loss=0.75, memory="1x"),
            Variant("random", threshold=0.5, loss=2.17),
            Variant("last", threshold=0),
            Variant("last", threshold=10, loss=1.48, memory="6x"),
            Variant("random", "c1", 0.5),
            Variant("last", "c1", 0),
            Variant("last", "c1", 10, loss=0.74),
        ),
    ),
    Study(
        "6.1",
        "resnet20",
        60,
        (
            Variant("off", loss=0.54, memory="1x"),
            Variant("random", "r1", 0.5),
            Variant("lite", "r1", 0, loss=1.36, memory="1.45x"),
            Variant("counter", "r1", 0, loss=1.14, memory="1.75x"),
            Variant("random", threshold=0.5, loss=3.55),
            Variant("lite", threshold=0, loss=3.2, memory="1.9x"),
            Variant("counter", threshold=0, loss=2.0, memory="2.6x"),
        ),
    ),
)


@dataclass(frozen=True)
class Layer:
    """A convolution that keeps the size of its square input."""

    channels: int
    filters: int
    kernel: int
    size: int
    batch: int

    def __str__(self) -> str:
        return f"{self.channels} to {self.filters}, {self.kernel}x{self.kernel}"

    def model(self) -> str:
        return f"""stan.model "layer" {{
  stan.recipe {{batch_size = {self.batch}}}
  %image = stan.input {{shape = [{self.channels}, {self.size}, {self.size}]}}
  %{TIMED_LAYER} = stan.conv %image
      {{filters = {self.filters}, kernel = {self.kernel}, padding = "same"}}
  %relu = stan.relu %{TIMED_LAYER}
  %pool = stan.reduce_mean %relu {{axes = [2, 3]}}
  %fc = stan.dense %pool {{units = 10}}
  stan.output %fc
}}
"""


TIMED_LAYER = "timed"
LAYERS = {
    "conv3": Layer(3, 32, 5, 32, 100),
    "conv32": Layer(32, 32, 5, 16, 100),
    "conv64": Layer(64, 64, 3, 32, 128),
    "conv512": Layer(512, 512, 3, 4, 128),
}
SHARES = (0, 0.5, 0.9, 1)
TARGET_SHARE, WARP_TARGET = 0.9, 3

# The steps in a timed epoch: enough to hide what an epoch costs by itself.
EPOCH_STEPS = {
    "mlp": {"cuda": 1875, "cpu": 300},
    "lenet": {"cuda": 200, "cpu": 20},
    "cifar10_quick": {"cuda": 100, "cpu": 8},
    "resnet18": {"cuda": 10, "cpu": 1},
}
EPOCH_TARGET = 1.3

WIDE_NET, WIDE_HIDDEN, WIDE_EPOCHS = "wide_mlp", "fc1,fc2", 20
MEPROP = 30
FORWARD_TARGET, FORWARD_PUBLISHED = 2, 16.1
BACKWARD_TARGET, BACKWARD_PUBLISHED = 5, 63
MEPROP_POINTS = 0.3

# The batch size, and the shape of a sample.
INPUTS: dict[str, tuple[int, tuple[int, ...]]] = {
    **{name: (NETS[name].batch, NETS[name].shape) for name in EPOCH_STEPS},
    **{name: (it.batch, (it.channels, it.size, it.size)) for name, it in LAYERS.items()},
    "thesis_lenet": (64, (1, 28, 28)),
    "thesis_lrn": (100, (3, 32, 32)),
    "resnet20": (100, (3, 32, 32)),
    WIDE_NET: (256, (784,)),
}
MNIST_NETS = ("thesis_lenet", WIDE_NET)

"""The catalog's nets in PyTorch."""

import itertools
from collections.abc import Callable

import torch
from torch import nn

Layers = list[nn.Module]


class Mean(nn.Module):
    """Over all positions of each channel."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.mean(tuple(range(2, x.dim())))


class WithinChannelNorm(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        energy = nn.functional.avg_pool2d(x.square(), kernel_size=3, stride=1, padding=1)
        return x / (energy * 5e-5 + 1).pow(0.75)


class Residual(nn.Module):
    def __init__(self, channels: int, filters: int) -> None:
        super().__init__()
        stride = filters // channels
        self.body = nn.Sequential(
            *normed(channels, filters, 3, stride), *normed(filters, filters, 3)[:-1]
        )
        projection = normed(channels, filters, 1, stride)[:-1] if stride > 1 else []
        self.shortcut = nn.Sequential(*projection)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (self.body(x) + self.shortcut(x)).relu_()


def normed(channels: int, filters: int, kernel: int, stride: int = 1, groups: int = 1) -> Layers:
    conv = nn.Conv2d(channels, filters, kernel, stride, kernel // 2, groups=groups, bias=False)
    return [conv, nn.BatchNorm2d(filters), nn.ReLU(inplace=True)]


def perceptron(*widths: int, activation: Callable[[], nn.Module] = nn.ReLU) -> Layers:
    pairs = [(nn.Linear(*pair), activation()) for pair in itertools.pairwise(widths)]
    return list(itertools.chain(*pairs))[:-1]


def lenet() -> Layers:
    layers = []
    for channels, filters in itertools.pairwise((1, 20, 50)):
        layers += [nn.Conv2d(channels, filters, 5), nn.MaxPool2d(2)]
    return [*layers, nn.Flatten(), *perceptron(800, 500, 10)]


def cifar10(full: bool) -> Layers:
    layers = []
    for index, (channels, filters) in enumerate(itertools.pairwise((3, 32, 32, 64))):
        layers.append(nn.Conv2d(channels, filters, 5, padding=2))
        if index == 0:
            layers += [nn.MaxPool2d(3, 2, ceil_mode=True), nn.ReLU()]
        else:
            layers += [nn.ReLU(), nn.AvgPool2d(3, 2, ceil_mode=True)]
        if full and index < 2:
            layers.append(WithinChannelNorm())
    widths = (1024, 10) if full else (1024, 64, 10)
    return [*layers, nn.Flatten(), *perceptron(*widths, activation=nn.Identity)]


def resnet18() -> Layers:
    widths = (64, 64, 64, 128, 128, 256, 256, 512, 512)
    blocks = [Residual(*pair) for pair in itertools.pairwise(widths)]
    return [*normed(3, 64, 3), *blocks, Mean(), nn.Linear(512, 10)]


def signal_cnn() -> Layers:
    layers = []
    for channels, filters, kernel in ((4, 32, 9), (32, 64, 7), (64, 64, 5)):
        conv = nn.Conv1d(channels, filters, kernel, padding=kernel // 2)
        layers += [conv, nn.ReLU(), nn.MaxPool1d(2)]
    return [*layers, Mean(), nn.Linear(64, 10)]


def norm_cnn() -> Layers:
    layers = []
    for channels, filters in itertools.pairwise((3, 32, 64, 128)):
        layers += [*normed(channels, filters, 3), nn.MaxPool2d(2)]
    return [*layers, nn.Flatten(), nn.Linear(2048, 10)]


def depthwise_cnn() -> Layers:
    layers = normed(3, 32, 3)
    for channels, filters in itertools.pairwise((32, 64, 128, 128)):
        layers += normed(channels, channels, 3, filters // channels, groups=channels)
        layers += normed(channels, filters, 1)
    return [*layers, Mean(), nn.Linear(128, 10)]


def alexnet() -> Layers:
    convs = [nn.Conv2d(3, 64, 11, 4, 2), nn.Conv2d(64, 192, 5, 1, 2)]
    convs += [nn.Conv2d(*pair, 3, 1, 1) for pair in itertools.pairwise((192, 384, 256, 256))]
    layers = []
    for index, conv in enumerate(convs):
        layers += [conv, nn.ReLU(inplace=True)]
        if index in (0, 1, 4):
            layers.append(nn.MaxPool2d(3, 2))
    layers.append(nn.Flatten())
    for inputs in (9216, 4096):
        layers += [nn.Dropout(0.5), nn.Linear(inputs, 4096), nn.ReLU(inplace=True)]
    return [*layers, nn.Linear(4096, 1000)]


def overfeat() -> Layers:
    stem, large = nn.Conv2d(8, 96, 1, bias=False), nn.Conv2d(96, 256, 7, 2, bias=False)
    return [stem, large, Mean(), nn.Linear(256, 10)]


LAYERS: dict[str, Callable[[], Layers]] = {
    "mlp": lambda: perceptron(784, 700, 10, activation=nn.Sigmoid),
    "lenet": lenet,
    "cifar10_quick": lambda: cifar10(full=False),
    "cifar10_full": lambda: cifar10(full=True),
    "resnet18": resnet18,
    "deep_mlp": lambda: perceptron(256, 512, 256, 128, 10),
    "signal_cnn": signal_cnn,
    "norm_cnn": norm_cnn,
    "depthwise_cnn": depthwise_cnn,
    "alexnet": alexnet,
    "overfeat": overfeat,
}


def build(name: str) -> nn.Sequential:
    torch.manual_seed(0)
    return nn.Sequential(*LAYERS[name]())


def count_work(name: str, shape: tuple[int, ...]) -> dict[str, int]:
    """What a training step needs for each sample, and the net's parameters and norms."""
    net = build(name)
    work = {"flops": 0, "saved_values": 0}

    def count(layer: nn.Module, inputs: tuple[torch.Tensor], output: torch.Tensor) -> None:
        products = 3 if inputs[0].requires_grad else 2
        work["flops"] += 2 * products * output[0].numel() * layer.weight[0].numel()
        if inputs[0].requires_grad:
            work["saved_values"] += inputs[0][0].numel()

    for layer in net.modules():
        if isinstance(layer, nn.Conv1d | nn.Conv2d | nn.Linear):
            layer.register_forward_hook(count)
    net(torch.zeros(1, *shape))
    # A shortcut's norm can share its barriers with the body's.
    norms = [
        path
        for path, layer in net.named_modules()
        if isinstance(layer, nn.BatchNorm2d) and "shortcut" not in path
    ]
    return {**work, "parameters": sum(p.numel() for p in net.parameters()), "norms": len(norms)}

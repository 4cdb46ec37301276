"""A seeded family of random nets with odd shapes.

A block maps images to images. The nets of one seed share out all the blocks,
so each seed covers every op.
"""

import random

import torch
from torch import nn
from torch.nn import functional as F  # noqa: N812

NETS_PER_SEED = 4
BLOCKS_PER_BRANCH = 2
CLASSES = 5
BLOCKS = {}


class Call(nn.Module):
    """Calls `function(x, *parts)`, and owns the modules and tensors in parts."""

    def __init__(self, function, *parts):
        super().__init__()
        self.function = function
        self.names = [f"part{i}" for i in range(len(parts))]
        for name, part in zip(self.names, parts, strict=True):
            if isinstance(part, (nn.Module, nn.Parameter)):
                setattr(self, name, part)
            else:
                self.register_buffer(name, part)

    def forward(self, x):
        return self.function(x, *(getattr(self, name) for name in self.names))


def block(make):
    BLOCKS[make.__name__] = make
    return make


def parameter(*shape):
    return nn.Parameter(torch.randn(shape) * 0.3 + 0.5)


def pair(r, low, high):
    return (r.randint(low, high), r.randint(low, high))


def perturbed(norm):
    """Norms start with ones and zeros, which would hide a mistake."""
    with torch.no_grad():
        for tensor in norm.state_dict().values():
            if tensor.is_floating_point():
                tensor += torch.rand_like(tensor) * 0.4
    return norm


@block
def conv(r, c, h, w):
    return nn.Conv2d(
        c,
        r.randint(3, 9),
        pair(r, 1, 3),
        stride=pair(r, 1, 2),
        padding=pair(r, 1, 2),
        dilation=pair(r, 1, 2),
        bias=r.random() < 0.5,
    )


@block
def grouped_conv(r, c, h, w):
    return nn.Sequential(nn.Conv2d(c, 6, 1), nn.Conv2d(6, 9, 3, 1, 1, groups=3))


@block
def depthwise_conv(r, c, h, w):
    return nn.Conv2d(c, c * r.randint(1, 2), 3, r.randint(1, 2), 1, groups=c)


@block
def unevenly_padded_conv(r, c, h, w):
    return nn.Conv2d(c, 5, (2, 4), padding="same")


@block
def conv_transpose(r, c, h, w):
    groups = r.choice([1, c])
    return nn.ConvTranspose2d(
        c,
        groups * r.randint(2, 3),
        pair(r, 2, 3),
        stride=(2, r.randint(1, 2)),
        padding=pair(r, 0, 1),
        output_padding=(r.randint(0, 1), 0),
        dilation=pair(r, 1, 2),
        groups=groups,
    )


@block
def one_dimensional(r, c, h, w):
    layers = nn.Sequential(
        nn.Conv1d(c, 6, 3, r.randint(1, 2), 2, r.randint(1, 2), bias=False),
        nn.Tanh(),
        nn.BatchNorm1d(6),
        nn.MaxPool1d(3, 2, 1, ceil_mode=True),
        nn.ConvTranspose1d(6, 3, 3, 2, 1, 1),
        nn.AvgPool1d(2, 1, 1),
        nn.ConstantPad1d((1, 2), 0.0),
    )
    return Call(
        lambda x, f: f(x.flatten(2)).unsqueeze(2).expand(-1, -1, 3, -1)[..., :9],
        layers,
    )


@block
def linear_on_rows(r, c, h, w):
    return nn.Linear(w, r.randint(4, 9), bias=r.random() < 0.5)


@block
def gemm(r, c, h, w):
    def call(x, weight, bias):
        y = torch.addmm(bias, x.view(x.size(0), -1), weight, beta=0.5, alpha=0.05)
        return y.view(-1, 3, 4, 5)

    return Call(call, nn.Parameter(torch.randn(c * h * w, 60)), parameter(60))


@block
def attention(r, c, h, w):
    def call(x, project):
        n = x.shape[0]
        tokens = project(x.flatten(2).transpose(1, 2))
        q, k, v = tokens.reshape(n, -1, 3, 2, 3).permute(2, 0, 3, 1, 4).unbind()
        scores = q @ k.transpose(-2, -1) / q.shape[-1] ** 0.5
        return (scores.softmax(-1) @ v).transpose(2, 3).reshape(n, 6, h, w)

    return Call(call, nn.Linear(c, 18, bias=False))


@block
def batch_norm(r, c, h, w):
    return nn.Sequential(
        nn.Conv2d(c, 5, 3, padding=1, bias=False),
        # Without this, an exporter may fold the norm into the convolution.
        nn.Tanh(),
        perturbed(nn.BatchNorm2d(5, 1e-3, r.choice([0.1, 0.3]))),
        nn.ReLU(),
    )


@block
def layer_norm(r, c, h, w):
    return perturbed(nn.LayerNorm(r.choice([[w], [h, w], [c, h, w]]), 1e-3))


@block
def fresh_norms(r, c, h, w):
    # Exporters merge these tensors, since they start equal. A row may be constant,
    # and a small epsilon would then magnify its rounding errors.
    return nn.Sequential(nn.LayerNorm(w, 0.1), nn.Tanh(), nn.LayerNorm(w, 0.1))


@block
def group_norm(r, c, h, w):
    return nn.Sequential(nn.Conv2d(c, 6, 1), perturbed(nn.GroupNorm(2, 6)))


@block
def upsample(r, c, h, w):
    return nn.Sequential(
        nn.Conv2d(c, 8, 3, 3), nn.PixelShuffle(2), nn.Upsample(scale_factor=(1, 2))
    )


@block
def max_pool(r, c, h, w):
    return nn.MaxPool2d(pair(r, 2, 3), pair(r, 1, 2), 1, ceil_mode=r.random() < 0.7)


@block
def average_pool(r, c, h, w):
    return nn.AvgPool2d(3, 2, 1, r.random() < 0.7, r.random() < 0.5)


@block
def squeeze_and_excite(r, c, h, w):
    def call(x, gate):
        pooled = F.adaptive_avg_pool2d(x, 1) + F.max_pool2d(x, (h, w))
        return x * F.hardsigmoid(gate(pooled))

    return Call(call, nn.Conv2d(c, c, 1))


@block
def lrn(r, c, h, w):
    return nn.LocalResponseNorm(r.randint(2, 5), 0.3, 0.6, 1.5)


@block
def dropout(r, c, h, w):
    # PyTorch and STAN draw other masks, so nothing may be dropped.
    return nn.Dropout(1e-12)


@block
def rectifiers(r, c, h, w):
    return Call(
        lambda x, prelu: F.leaky_relu(x, 0.2) + prelu(x - 0.1) + F.elu(x, 0.7),
        perturbed(nn.PReLU(r.choice([1, c]))),
    )


@block
def clips(r, c, h, w):
    return Call(lambda x: F.relu6(4 * x) / 4 + x.clamp(-0.3, 0.4) + F.hardswish(2 * x))


@block
def smooth_activations(r, c, h, w):
    return Call(
        lambda x: (
            F.gelu(x)
            - F.gelu(x + 1, approximate="tanh")
            + x.erf() * x.tanh()
            + F.silu(x)
            + F.softplus(x) / 2
        )
    )


@block
def broadcasting(r, c, h, w):
    return Call(
        lambda x, a, b, d, fixed: (x * a - b) / (x * x * d * d + 1) + fixed * (1 - x),
        parameter(c, 1, 1),
        parameter(w),
        parameter(1, 1, h, 1),
        torch.randn(h, w),
    )


@block
def functions(r, c, h, w):
    return Call(
        lambda x: (
            (x**2 + 1).sqrt().log()
            + (-x.abs()).exp()
            + x.tanh() ** 11
            + torch.maximum(x, x.sigmoid())
            - torch.minimum(x, 0.3 * x + 0.1)
        )
    )


@block
def reductions(r, c, h, w):
    return Call(
        lambda x: (
            x
            - x.mean((1, 3), keepdim=True)
            + x.sum(2).unsqueeze(2) / h
            + x.amax(1, keepdim=True) / 2
            + x.amin(-1, keepdim=True) / 2
        )
    )


@block
def softmax(r, c, h, w):
    first, second = r.randint(1, 3), r.randint(-3, -1)
    return Call(lambda x: x.softmax(first) + x.log_softmax(second) / 3)


@block
def concat(r, c, h, w):
    axis = r.randint(1, 3)
    return Call(lambda x, f: torch.cat([x, f(x), x * x / 2], axis), nn.Conv2d(c, c, 1))


@block
def slices(r, c, h, w):
    return Call(lambda x: x[:, 1:, ::2, :-1] * x[:, 0, None, -1:, 1:])


@block
def split(r, c, h, w):
    def call(x):
        left, right = x.split([1, c - 1], 1)
        return torch.cat((right * left).chunk(2, 3)[::-1], 3)

    return Call(call)


@block
def pad(r, c, h, w):
    sizes = (*pair(r, 0, 2), r.randint(-1, 1), 2, 0, 1)
    return Call(lambda x: F.pad(x, sizes, value=0.25))


@block
def channel_shuffle(r, c, h, w):
    def call(x, widen):
        n, _, height, width = x.shape
        groups = widen(x).view(n, 2, 3, height, width).transpose(1, 2)
        return groups.reshape(n, -1, width, height).permute(0, 1, 3, 2)

    return Call(call, nn.Conv2d(c, 6, 1))


@block
def batch_folded_into_rows(r, c, h, w):
    def call(x, linear):
        rows = x.permute(0, 2, 3, 1).reshape(x.shape[0] * h * w, c)
        return linear(rows).reshape(-1, h, w, 4, 1).squeeze(4).permute(0, 3, 1, 2)

    return Call(call, nn.Linear(c, 4))


@block
def shared_weights(r, c, h, w):
    return Call(lambda x, f: x + f(f(x).tanh()), nn.Conv2d(c, c, 3, padding=1))


class Net(nn.Module):
    """Short branches side by side, so that rounding errors stay small."""

    def __init__(self, r, names):
        super().__init__()
        self.shape = (r.randint(1, 3), r.choice([9, 10, 11]), r.choice([7, 11, 13]))
        self.stem = nn.Conv2d(self.shape[0], r.choice([3, 5, 7]), 3, padding=1)
        self.branches = nn.ModuleList()
        stem = self.stem(torch.randn(2, *self.shape))
        for start in range(0, len(names), BLOCKS_PER_BRANCH):
            branch, x = nn.Sequential(), stem
            for name in names[start : start + BLOCKS_PER_BRANCH]:
                branch.add_module(name, BLOCKS[name](r, *x.shape[1:]))
                x = branch[-1](x)
            branch.add_module("flatten", nn.Flatten())
            branch.add_module("head", nn.Linear(x[0].numel(), CLASSES))
            self.branches.append(branch)

    def forward(self, x):
        x = self.stem(x)
        return sum(branch(x) for branch in self.branches)


def make_net(seed, index):
    names = list(BLOCKS)
    random.Random(seed).shuffle(names)
    torch.manual_seed(seed * NETS_PER_SEED + index)
    return Net(random.Random(f"{seed} {index}"), names[index::NETS_PER_SEED])


def make_vision_net(name):
    """Without kinks: among a million inputs, fp32 puts a few on the other side of one."""
    import torchvision

    torch.manual_seed(0)
    net = torchvision.models.get_model(name, num_classes=CLASSES)
    for module in list(net.modules()):
        for key, child in module.named_children():
            if isinstance(child, (nn.ReLU, nn.ReLU6)):
                setattr(module, key, nn.SiLU())
            if isinstance(child, nn.MaxPool2d):
                setattr(module, key, nn.AvgPool2d(child.kernel_size, child.stride, child.padding))
        if isinstance(module, nn.Dropout):
            module.p = 1e-12
        if isinstance(module, nn.BatchNorm2d):
            perturbed(module)
    net.shape = (3, 64, 64)
    return net

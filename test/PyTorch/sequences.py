"""Checks the sequence layers, and their import and export, against PyTorch and ONNX Runtime.

python3 test/PyTorch/sequences.py --stan build/bin/stan --device cuda
"""

import argparse
import itertools
import json
import re
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from tensors import read_safetensors, relative_error, write_safetensors
from torch import nn
from torch.nn.functional import cross_entropy, pad, scaled_dot_product_attention
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

BOUND = 1e-4
EPOCHS, BATCH, SAMPLES, CLIP = 2, 5, 18, 0.5
EXPORTERS = {
    "script": {"dynamo": False, "do_constant_folding": False},
    "script-folded": {"dynamo": False},
    "dynamo": {"dynamo": True, "optimize": False},
    "dynamo-folded": {"dynamo": True},
}


def run_packed(layer, steps, tokens, state=None):
    lengths = (tokens > 0).sum(1)
    packed = pack_padded_sequence(steps, lengths, batch_first=True, enforce_sorted=False)
    outputs, state = layer(packed, state)
    return pad_packed_sequence(outputs, batch_first=True, total_length=tokens.shape[1])[0], state


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.words = nn.Embedding(11, 5), nn.Embedding(9, 3)
        self.encoder, self.memory = nn.LSTM(5, 19, bidirectional=True), nn.GRU(38, 38)
        self.decoder, self.out = nn.LSTM(3, 38), nn.Linear(38, 9)

    def forward(self, source, target):
        both, (_, cells) = run_packed(self.encoder, self.embed(source), source)
        memory, h = run_packed(self.memory, both, source)
        shown = self.words(pad(target[:, :-1], (1, 0), value=1))
        state = h, torch.cat(tuple(cells), 1)[None]
        decoded, _ = run_packed(self.decoder, shown, target, state)
        own = scaled_dot_product_attention(decoded, decoded, decoded, is_causal=True)
        heads = [x.unflatten(2, (2, 19)).transpose(1, 2) for x in (own, memory, both)]
        context = scaled_dot_product_attention(*heads, attn_mask=(source > 0)[:, None, None])
        return self.out(context.transpose(1, 2).flatten(2) + decoded)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.first = nn.Embedding(11, 5), nn.Linear(5, 6)
        self.lstm = nn.LSTM(5, 7, num_layers=2, batch_first=True, bidirectional=True)
        self.gru, self.out = nn.GRU(14, 6, batch_first=True), nn.Linear(20, 3)

    def forward(self, tokens):
        vectors = self.embed(tokens)
        steps, (h, c) = self.lstm(vectors)
        steps, _ = self.gru(steps, self.first(vectors.mean(1))[None])
        return self.out(torch.cat([steps[:, -1], h[-1], c[0]], 1))


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.places = nn.Embedding(11, 6), nn.Parameter(torch.randn(7, 6))
        self.layer = nn.TransformerEncoderLayer(6, 2, 10, 0, "gelu", batch_first=True)
        self.out = nn.Linear(6, 3)
        # Folding would drop this bias while it is zero.
        nn.init.normal_(self.layer.self_attn.out_proj.bias)

    def forward(self, tokens):
        return self.out(self.layer(self.embed(tokens) + self.places).mean(1))


class Masked(Transformer):
    """Hides the padding and the future from attention, and the padding from the pools."""

    def forward(self, tokens):
        future = torch.ones(7, 7, dtype=torch.bool).triu(1)
        steps = self.layer(self.embed(tokens) + self.places, future, tokens == 0)
        kept = (tokens != 0)[..., None]
        mean = (steps * kept).sum(1) / kept.sum(1).clamp(min=1)
        return self.out(mean + steps.masked_fill(~kept, -torch.inf).amax(1))


class PaddedInFront(Transformer):
    """Its first queries see neither the padding nor the future, and so nothing."""

    def forward(self, tokens):
        future = torch.ones(7, 7, dtype=torch.bool).triu(1)
        x = (self.embed(tokens) + self.places).flip(1)
        return self.out(self.layer(x, future, tokens.flip(1) == 0).mean(1))


class Blind(nn.Module):
    """Has queries that see no key, which get 0 from PyTorch, and the mean from a finite mask."""

    def __init__(self):
        super().__init__()
        self.embed, self.out = nn.Embedding(11, 6), nn.Linear(6, 3)

    def forward(self, tokens):
        x = self.embed(tokens)
        seen = (tokens > 0)[:, None] & (tokens >= 1)[..., None]
        heads = x.unflatten(2, (2, 3)).transpose(1, 2)
        own = scaled_dot_product_attention(heads, heads, heads, attn_mask=seen[:, None])
        shares = (x @ x.transpose(1, 2) / 3).masked_fill(~seen, -1e9).softmax(-1)
        return self.out((own.transpose(1, 2).flatten(2) + shares @ x).mean(1))


def get_weights(net):
    return {
        re.sub(r"(\.\w+)(_l0\w*)", r"\2\1", name): x.numpy().astype("f4")
        for name, x in net.state_dict().items()
    }


def draw_tokens(length, count):
    lengths = torch.randint(1, length + 1, (SAMPLES, 1))
    return torch.randint(1, count, (SAMPLES, length)) * (torch.arange(length) < lengths)


def train_in_pytorch(net, get_loss, x, y, rate):
    """Returns the last epoch's mean loss."""
    optimizer = torch.optim.SGD(net.parameters(), rate, momentum=0.9)
    for _ in range(EPOCHS):
        total = 0
        for inputs, targets in zip(x.split(BATCH), y.split(BATCH), strict=True):
            optimizer.zero_grad()
            loss = get_loss(inputs, targets)
            loss.backward()
            nn.utils.clip_grad_norm_(net.parameters(), CLIP)
            optimizer.step()
            total += loss.item() * len(inputs)
    return total / SAMPLES


def train_in_stan(options, root, model, x, y, *flags):
    """Returns the weights, the last epoch's mean loss, and the exported model."""
    for split in ["train", "val"]:
        np.save(root / f"{split}_x.npy", x.numpy())
        np.save(root / f"{split}_y.npy", y.numpy())
    command = [options.stan, "train", model, "--data", root, "--out", root / "run", *flags]
    command += [f"--device={options.device}", "--precision=fp32", "--no-shuffle"]
    command += [f"--epochs={EPOCHS}", f"--batch-size={BATCH}", f"--clip-norm={CLIP}"]
    command += ["--momentum=0.9", "--weight-decay=0", "--schedule=constant"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    subprocess.run([options.stan, "export", root / "run", "-o", root / "out.onnx"], check=True)
    metrics = json.loads((root / "run/metrics.jsonl").read_text().splitlines()[-1])
    weights = read_safetensors(root / "run/weights.safetensors")
    return weights, metrics["train_loss"], onnxruntime.InferenceSession(root / "out.onnx")


def compare_weights(start, weights, wanted):
    assert weights.keys() >= wanted.keys()
    for name in wanted:
        # Or a wrong gradient could hide behind the initial weights.
        assert relative_error(start[name], wanted[name]) > 10 * BOUND, name
    return max(relative_error(weights[name], wanted[name]) for name in wanted)


def check_layers(options, root):
    net = Net().double()
    start = get_weights(net)
    write_safetensors(root / "start.safetensors", start)
    x, y = draw_tokens(7, 11), draw_tokens(6, 9)
    model, flags = Path(__file__).with_suffix(".mlir"), ["--init", root / "start.safetensors"]
    weights, loss, exported = train_in_stan(options, root, model, x, y, "--lr=1", *flags)

    def get_loss(source, target):
        return cross_entropy(net(source, target).flatten(0, 1), target.flatten(), ignore_index=0)

    errors = {"loss": abs(loss - train_in_pytorch(net, get_loss, x, y, 1))}
    errors["weights"] = compare_weights(start, weights, get_weights(net))
    (outputs,) = exported.run(None, {"source": x.numpy(), "target": y.numpy()})
    return errors | {"export": relative_error(outputs[y > 0], net(x, y)[y > 0].detach().numpy())}


def check_import(options, root, kind, exporter):
    net = kind()
    x, y = draw_tokens(7, 11), torch.randint(3, (SAMPLES,))
    torch.onnx.export(net, (x[:BATCH],), root / "net.onnx", verbose=False, **exporter)
    weights, loss, exported = train_in_stan(options, root, root / "net.onnx", x, y, "--lr=0.3")
    if kind is Transformer:
        assert "stan.attention" in (root / "run/model.mlir").read_text()

    start = {name: value.numpy().copy() for name, value in net.state_dict().items()}
    net.double()
    wanted_loss = train_in_pytorch(net, lambda a, b: cross_entropy(net(a), b), x, y, 0.3)
    (outputs,) = exported.run(None, {exported.get_inputs()[0].name: x.numpy()})
    errors = {"loss": abs(loss - wanted_loss)}
    errors["export"] = relative_error(outputs, net(x).detach().numpy())
    # Folding leaves weights with other names and orders.
    if False in (exporter.get("optimize"), exporter.get("do_constant_folding")):
        wanted = {name: value.numpy() for name, value in net.state_dict().items()}
        errors["weights"] = compare_weights(start, weights, wanted)
    return errors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stan", required=True, help="the stan binary")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--only", default="", metavar="REGEX", help="of the cases' names")
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    cases = {"layers": check_layers}
    kinds = [Recurrent, Transformer, Masked, PaddedInFront, Blind]
    for kind, (name, exporter) in itertools.product(kinds, EXPORTERS.items()):
        cases[f"{kind.__name__}-{name}"] = partial(check_import, kind=kind, exporter=exporter)
    worst = []
    for name in filter(re.compile(options.only).search, cases):
        torch.manual_seed(0)
        with tempfile.TemporaryDirectory() as folder:
            errors = cases[name](options, Path(folder))
        print(name, *(f"{what} {error:.1e}" for what, error in errors.items()), flush=True)
        worst += errors.values()
    return 0 if worst and all(error <= BOUND for error in worst) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Checks that an ONNX file trains as the model that it was exported from.

python3 test/PyTorch/source_models.py --stan build/bin/stan
"""

import argparse
import copy
import logging
import re
import subprocess
import sys
import tempfile
import unittest
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from tensors import read_safetensors, relative_error
from torch import nn
from torch.nn import functional as F  # noqa: N812

SAMPLE_COUNT, BATCH_SIZE, CLASS_COUNT = 24, 8, 5
# With weight decay, a parameter that has no gradient differs from one whose gradient is 0.
SGD = {"lr": 0.05, "momentum": 0.9, "weight_decay": 0.1}
# The largest error of a tensor, over its largest value.
TOLERANCE = 1e-4

DYNAMO = {"dynamo": True, "verbose": False}
DYNAMO_UNOPTIMIZED = DYNAMO | {"optimize": False}
TORCHSCRIPT = {"dynamo": False}
TORCHSCRIPT_UNFOLDED = TORCHSCRIPT | {
    "do_constant_folding": False,
    "training": torch.onnx.TrainingMode.PRESERVE,
}


class FunctionalNet(nn.Module):
    """Owns `members`, of which plain tensors are buffers, and calls `function(self, x)`."""

    def __init__(self, function, **members):
        super().__init__()
        self.function = function
        for name, member in members.items():
            if isinstance(member, (nn.Module, nn.Parameter)):
                setattr(self, name, member)
            else:
                self.register_buffer(name, member)

    def forward(self, x):
        return self.function(self, x)


def make_parameter(*shape):
    return nn.Parameter(torch.randn(shape) / 2)


def make_evaluation_norm(channel_count):
    norm = nn.BatchNorm1d(channel_count).eval()
    norm.running_mean.normal_()
    norm.running_var.uniform_(0.5, 2)
    return norm


def make_float_net():
    """Has all that the newer exporter's optimiser removes or folds, and that can be undone."""

    def forward(net, x):
        hidden = net.hidden(x)
        # A straight-through estimator, and a product with one detached factor.
        hidden = hidden + (hidden.tanh() - hidden).detach()
        hidden = hidden * hidden.detach() + net.detached(x).tanh().detach()
        hidden = hidden + F.linear(x.tanh(), net.hidden.weight.detach()) * net.gain.view(1, 1, 6)
        hidden = net.attention(hidden, hidden, hidden)[0]
        hidden = net.second_norm(net.prelu(net.first_norm(hidden)))
        hidden = net.training_norm(net.dropout(net.evaluation_norm(hidden)).tanh())
        resized = F.interpolate(hidden, scale_factor=2) + F.interpolate(hidden, 12, mode="linear")
        code = (resized.flatten(1) @ net.tied).tanh()
        return net.head(code @ net.tied.T)

    return FunctionalNet(
        forward,
        hidden=nn.Linear(6, 6),
        detached=nn.Linear(6, 6),
        gain=make_parameter(6),
        attention=nn.MultiheadAttention(6, 2, batch_first=True),
        first_norm=nn.GroupNorm(2, 4),
        prelu=nn.PReLU(4),
        second_norm=nn.GroupNorm(2, 4),
        evaluation_norm=make_evaluation_norm(4),
        dropout=nn.Dropout(0.5).eval(),
        training_norm=nn.BatchNorm1d(4),
        tied=make_parameter(48, 3),
        head=nn.Linear(48, CLASS_COUNT),
    )


def make_token_net():
    """Has a tied table with padding, layers that are called twice, and equal but separate ones."""

    def forward(net, tokens):
        hidden = net.twice(net.twice(net.embedding(tokens)).tanh())
        hidden = net.unbiased(net.unbiased(hidden).tanh())
        hidden = net.copies[1](net.copies[0](hidden).tanh())
        return F.linear(hidden.tanh(), net.embedding.weight).mean(1)

    original = nn.Linear(6, 6)
    return FunctionalNet(
        forward,
        embedding=nn.Embedding(CLASS_COUNT, 6, padding_idx=-2),
        twice=nn.Linear(6, 6),
        unbiased=nn.Linear(6, 6, bias=False),
        copies=nn.ModuleList([original, copy.deepcopy(original)]),
    )


def train_reference(net, inputs, labels):
    """One epoch, in each module's own mode."""
    optimizer = torch.optim.SGD(net.parameters(), **SGD)
    for batch, targets in zip(inputs.split(BATCH_SIZE), labels.split(BATCH_SIZE), strict=True):
        optimizer.zero_grad()
        F.cross_entropy(
            net(batch.double() if batch.is_floating_point() else batch), targets
        ).backward()
        optimizer.step()


def run_onnx(path, inputs):
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return session.run(None, {session.get_inputs()[0].name: inputs.astype(np.float32)})[0]


class StanTest(unittest.TestCase):
    stan = None

    def setUp(self):
        warnings.simplefilter("ignore")
        torch.manual_seed(0)
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.labels = torch.arange(SAMPLE_COUNT) % CLASS_COUNT

    def call_stan(self, *arguments, expected_status=0):
        """Returns what it printed."""
        done = subprocess.run(
            [self.stan, *arguments], cwd=self.directory, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, expected_status, done.stderr)
        return done.stdout + done.stderr

    def export_net(self, net, inputs, options):
        """Tracing in training mode moves the running statistics of `net`, as of the file."""
        torch.onnx.export(net, (inputs[:2],), self.directory / "net.onnx", **options)

    def import_model(self, model="net.onnx", *flags):
        self.call_stan("import", model, "-o", "imported.mlir", *flags)
        return (self.directory / "imported.mlir").read_text()

    def write_data(self, inputs, targets):
        for split in ["train", "val"]:
            np.save(self.directory / f"{split}_x.npy", inputs)
            np.save(self.directory / f"{split}_y.npy", targets)

    def train(self, model, run, *flags, data="."):
        common = ["--device=cpu", "--threads=1", "--epochs=1", "--no-shuffle"]
        common.append(f"--batch-size={BATCH_SIZE}")
        return self.call_stan("train", model, "--data", data, "--out", run, *common, *flags)

    def assert_trains_as(self, reference, inputs, model, run, *flags):
        """Trains both for an epoch, and compares every tensor by name. Returns STAN's output."""
        self.write_data(inputs.numpy(), self.labels.numpy())
        settings = [f"--{name.replace('_', '-')}={value}" for name, value in SGD.items()]
        output = self.train(model, run, *settings, *flags)
        train_reference(reference.double(), inputs, self.labels)
        weights = read_safetensors(self.directory / run / "weights.safetensors")
        for name, expected in reference.state_dict().items():
            if expected.is_floating_point():
                with self.subTest(run=run, tensor=name):
                    error = relative_error(weights[name], expected.numpy(), floor=1e-2)
                    self.assertLess(error, TOLERANCE)
        return output


class GradientTest(StanTest):
    def test_optimized_export_and_stan_export(self):
        net, inputs = make_float_net(), torch.randn(SAMPLE_COUNT, 4, 6)
        self.export_net(net, inputs, DYNAMO_UNOPTIMIZED)
        unoptimized = self.import_model()
        self.assertEqual(unoptimized.count("stan.detach"), 4)
        self.assertEqual(unoptimized.count("use_running = true"), 1)

        self.export_net(net, inputs, DYNAMO)
        self.assert_trains_as(net, inputs, "net.onnx", "first")
        self.call_stan("export", "first", "-o", "first.onnx")
        self.assert_trains_as(net, inputs, "first.onnx", "second")

    def test_tied_and_padded_embedding(self):
        inputs = torch.randint(CLASS_COUNT, (SAMPLE_COUNT, 4))
        for run, options in {"dynamo": DYNAMO, "torchscript": TORCHSCRIPT}.items():
            net = make_token_net()
            self.export_net(net, inputs, options)
            self.assert_trains_as(net, inputs, "net.onnx", run)
        self.call_stan("export", "dynamo", "-o", "trained.onnx")
        self.assertIn("padding_idx = 3", self.import_model("trained.onnx"))

    def test_torchscript_modes_and_buffers(self):
        def forward(net, x):
            hidden = net.evaluation_norm(net.hidden((x - net.mean) / net.std.view(1, 6))).tanh()
            return net.head(net.training_norm(hidden)) * net.gain * net.temperature

        net = FunctionalNet(
            forward,
            mean=torch.randn(6),
            std=torch.rand(6) + 1,
            hidden=nn.Linear(6, 6),
            evaluation_norm=make_evaluation_norm(6),
            training_norm=nn.BatchNorm1d(6),
            head=nn.Linear(6, CLASS_COUNT),
            gain=make_parameter(CLASS_COUNT),
            temperature=torch.rand(CLASS_COUNT),
        )
        inputs = torch.randn(SAMPLE_COUNT, 6)
        self.export_net(net, inputs, TORCHSCRIPT_UNFOLDED)
        output = self.assert_trains_as(net, inputs, "net.onnx", "run", "--freeze=temperature")
        self.assertIn("training 'gain' as parameters", output)

    def test_whole_net_in_evaluation_mode_uses_batch_statistics(self):
        net = nn.Sequential(nn.Linear(6, 6), nn.BatchNorm1d(6)).eval()
        for options in [DYNAMO_UNOPTIMIZED, TORCHSCRIPT_UNFOLDED]:
            self.export_net(net, torch.randn(2, 6), options)
            self.assertRegex(self.import_model(), r"stan.batch_norm [^{]*\n")

    def test_no_grad_is_told_from_autocast(self):
        def forward(net, x):
            with torch.no_grad():
                target = net.target(x).tanh()
            with torch.autocast("cpu", enabled=False):
                hidden = net.hidden(x).sigmoid()
            return net.head(target + hidden)

        layers = {name: nn.Linear(6, 6) for name in ["target", "hidden", "head"]}
        self.export_net(FunctionalNet(forward, **layers), torch.randn(2, 6), DYNAMO)
        # Not every release of PyTorch leaves the trace.
        is_recorded = b"<eval_with_key>" in (self.directory / "net.onnx").read_bytes()
        detached = re.findall(r"stan.detach .*%(\w+)", self.import_model())
        self.assertEqual(detached, ["node_tanh"] * is_recorded)


class FoldingTest(StanTest):
    def assert_refused(self, *expected_parts):
        message = self.call_stan("import", "net.onnx", "-o", "no.mlir", expected_status=1)
        for part in ["optimize=False", "--allow-folded", *expected_parts]:
            self.assertIn(part, message)
        self.assertFalse((self.directory / "no.mlir").exists())
        self.import_model("net.onnx", "--allow-folded")

    def test_batch_norms(self):
        net = nn.Sequential(
            *[nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.Tanh()],
            *[nn.ConvTranspose2d(4, 2, 2, bias=False), nn.BatchNorm2d(2), nn.Flatten()],
            *[nn.Linear(32, 6), nn.BatchNorm1d(6), nn.Tanh(), nn.Linear(6, CLASS_COUNT)],
        ).eval()
        self.export_net(net, torch.randn(2, 2, 5, 5), DYNAMO)
        self.assert_refused(*[f"a BatchNorm into '{index}.weight'" for index in [0, 3, 6]])
        build = ["build", "net.onnx", "--device=cpu", "-o", "project"]
        self.assertNotIn("'0.weight'", self.call_stan(*build, "--freeze=0,3", expected_status=1))
        self.call_stan(*build, "--freeze=..6")

        self.export_net(net, torch.randn(2, 2, 5, 5), TORCHSCRIPT)
        self.assert_refused("a BatchNorm or another op into 'onnx::Conv_")

    def test_computed_weights(self):
        def forward(net, x):
            rows = F.linear(x, net.rows.weight * net.mask, net.rows.bias).mean(1)
            hidden = F.linear(rows, net.flat.weight * net.mask, net.flat.bias)
            return net.normed(hidden).tanh() * net.temperature

        net = FunctionalNet(
            forward,
            rows=nn.Linear(6, 6),
            flat=nn.Linear(6, 6),
            mask=torch.ones(6, 6).tril(),
            normed=nn.utils.parametrizations.weight_norm(nn.Linear(6, CLASS_COUNT)),
            temperature=nn.Parameter(torch.tensor(1.0)),
        )
        self.export_net(net, torch.randn(2, 4, 6), DYNAMO)
        self.assert_refused("'rows.weight'", "'flat.weight'", "weight.original0'", "'temperature'")
        self.export_net(net, torch.randn(2, 4, 6), TORCHSCRIPT)
        self.assert_refused("'onnx::MatMul_", "'onnx::Gemm_")

    def test_reordered_weights_are_accepted(self):
        def forward(net, x):
            hidden = x + net.positions(torch.arange(4)) + net.offsets[:, :4]
            return net.second(net.first(hidden)[0])[0][:, -1]

        first = nn.LSTM(6, 6, batch_first=True)
        net = FunctionalNet(
            forward,
            positions=nn.Embedding(7, 6),
            offsets=make_parameter(1, 7, 6),
            first=first,
            second=copy.deepcopy(first),
        )
        for options in [DYNAMO, TORCHSCRIPT]:
            self.export_net(net, torch.randn(2, 4, 6), options)
            trained = re.findall(r"stan.parameter .*shape = \[1, 24, 6\]", self.import_model())
            self.assertEqual(len(trained), 4)


class ExportTest(StanTest):
    def assert_round_trip(self, model, inputs, data, input_file, *flags):
        """The export gives the run's outputs in ONNX Runtime, and as the model of another run."""
        (self.directory / "model.mlir").write_text(model)
        self.train("model.mlir", "first", "--lr=0.05", *flags, data=data)
        self.call_stan("export", "first", "-o", "first.onnx")
        self.train("first.onnx", "second", "--lr=0", *flags, data=data)
        outputs = {"onnx": run_onnx(self.directory / "first.onnx", inputs)}
        for run in ["first", "second"]:
            self.call_stan("predict", run, "--device=cpu", "--input", input_file, "-o", "out.npy")
            outputs[run] = np.load(self.directory / "out.npy")
        for name in ["onnx", "second"]:
            self.assertLess(relative_error(outputs[name], outputs["first"]), TOLERANCE, name)

    def test_cropped_and_flipped_bytes(self):
        inputs = torch.randint(256, (SAMPLE_COUNT, 3, 6, 7), dtype=torch.uint8).numpy()
        self.write_data(inputs, self.labels.numpy())
        model = """stan.model "images" {
          %x = stan.input {shape = [3, 5, 4], crop = [6, 7], mean = "image", scale = "std",
                           bgr = true, test_flip = true}
          %conv = stan.conv %x {filters = 4, kernel = 3}
          %norm = stan.batch_norm %conv {use_batch = true}
          %fc = stan.dense %norm {units = 5}
          stan.output %fc
        }"""
        # The norm takes the statistics of a batch.
        np.save(self.directory / "batch.npy", inputs[:BATCH_SIZE])
        self.assert_round_trip(model, inputs[:BATCH_SIZE], ".", "batch.npy")
        self.assertIn("bgr = true", (self.directory / "second/model.mlir").read_text())

    def test_csv_columns(self):
        inputs = (torch.randn(SAMPLE_COUNT, 3) * torch.tensor([0.1, 5, 300]) + 2).numpy()
        rows = [",".join(map(str, row)) for row in inputs]
        labelled = [f"{row},{label}" for row, label in zip(rows, self.labels.numpy(), strict=True)]
        (self.directory / "data.csv").write_text("\n".join(["a,b,c,label", *labelled]))
        (self.directory / "new.csv").write_text("\n".join(["a,b,c", *rows]))
        model = """stan.model "columns" {
          %x = stan.input {shape = [3]}
          %fc = stan.dense %x {units = 5}
          stan.output %fc
        }"""
        self.assert_round_trip(model, inputs, "data.csv", "new.csv", "--label=label")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stan", required=True, help="the stan binary")
    options, unittest_arguments = parser.parse_known_args()
    StanTest.stan = Path(options.stan).resolve()
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    unittest.main(argv=[sys.argv[0], *unittest_arguments])


if __name__ == "__main__":
    main()

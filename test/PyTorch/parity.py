"""Trains nets with both PyTorch and STAN, and runs STAN's export in ONNX Runtime."""

import contextlib
import copy
import json
import logging
import multiprocessing
import re
import subprocess
import tempfile
import traceback
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import nets
import numpy as np
import onnx
import onnxruntime
import torch
from tensors import read_safetensors, relative_error

# The largest error of a tensor, over its largest value.
WEIGHT_BOUND = {"fp32": 1e-4, "bf16": 2e-2}
# The same for how far each tensor has moved, which a wrong gradient cannot hide in.
UPDATE_BOUND = {"fp32": 1e-2, "bf16": 0.5}
LOSS_BOUND = {"fp32": 1e-4, "bf16": 2e-2}
BATCH, STEPS, VALIDATION = 6, 4, 7
# layers.mlir ends by joining 13 results of 34 values.
LAYERS_OUTPUTS = 13 * 34
SGD = {"lr": 0.002, "momentum": 0.9, "weight_decay": 0.01}
# At the rate above, PyTorch's own fp32 leaves its double precision by 2% to 45% on deep nets.
VISION_SGD = SGD | {"lr": 5e-6}


@dataclass
class Export:
    dynamo: bool
    training: bool
    folds: bool
    # None leaves it dynamic.
    batch: int | None
    opset: int | None = None

    def write(self, net, path):
        """Tracing in training mode moves the running statistics of `net`."""
        net.train(self.training)
        options = {"dynamo": self.dynamo, "opset_version": self.opset, "input_names": ["x"]}
        if self.dynamo:
            options |= {"optimize": self.folds, "external_data": True, "verbose": False}
            options["dynamic_shapes"] = None if self.batch else ({0: "batch"},)
        else:
            options["training"] = torch.onnx.TrainingMode.PRESERVE
            options["do_constant_folding"] = self.folds
            options["dynamic_axes"] = None if self.batch else {"x": {0: "batch"}}
        torch.onnx.export(net, (torch.randn(self.batch or 2, *net.shape),), path, **options)


def choose_export(seed, index):
    """Each seed has both exporters, modes and kinds of batch, and later seeds mix them."""
    dynamo = index % 2 == 1
    return Export(
        dynamo=dynamo,
        training=(index // 2 + seed) % 2 == 0,
        folds=(index // 2 + seed // 2) % 2 == 1,
        batch=[None, 1, 8][(index + seed) % 3],
        opset=None if dynamo else [13, 17, 20][(index // 2 + seed) % 3],
    )


def read_initializers(path):
    return {t.name: onnx.numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer}


def get_state(net):
    return {k: v.numpy().copy() for k, v in net.state_dict().items() if v.is_floating_point()}


def write_data(net, folder):
    """Returns bytes, which STAN divides by 255, and labels."""
    count = BATCH * STEPS
    x = torch.randint(256, (count + VALIDATION, *net.shape), dtype=torch.uint8)
    y = torch.arange(len(x)) % nets.CLASSES
    folder.mkdir()
    for split, part in {"train": slice(count), "val": slice(count, None)}.items():
        np.save(folder / f"{split}_x.npy", x[part].numpy())
        np.save(folder / f"{split}_y.npy", y[part].numpy())
    return x, y


def train_reference(net, sgd, x, y):
    """In double precision, so that the error that is measured is STAN's."""
    net = copy.deepcopy(net).double().train()
    optimizer = torch.optim.SGD(net.parameters(), **sgd)
    for inputs, labels in list(zip(x.split(BATCH), y.split(BATCH), strict=True))[:STEPS]:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(net(inputs.double() / 255), labels).backward()
        optimizer.step()
    return net.eval()


def match_weights(start, initializers, weights):
    """Yields each tensor of the net, with STAN's in the same layout.

    Folding renames a tensor, and may transpose or reshape it.
    """
    for name, value in start.items():
        if name in weights:
            yield name, weights[name]
            continue
        views = (
            turn(weights[other]).reshape(value.shape)
            for other, folded in initializers.items()
            for turn in (np.asarray, np.transpose)
            if other in weights and np.array_equal(turn(folded).ravel(), value.ravel())
        )
        found = next(views, None)
        assert found is not None, f"STAN has no {name}"
        yield name, found


def call_stan(options, *arguments):
    done = subprocess.run([options.stan, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"exit status {done.returncode}: {done.stderr}"


def train(options, model, data, run, **flags):
    """Returns the validation loss."""
    flags |= {"data": data, "out": run, "batch_size": BATCH, "steps": STEPS, "threads": 1}
    flags |= {"device": options.device, "precision": options.precision}
    arguments = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
    call_stan(options, "train", model, "--no-shuffle", *arguments)
    return json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])["val_loss"]


def export_and_predict(options, run, x):
    path = run / "trained.onnx"
    call_stan(options, "export", run, "-o", path)
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return session.run(None, {session.get_inputs()[0].name: x.astype(np.float32)})[0]


def check_layers(folder, options):
    """With ONNX Runtime's outputs as the targets, STAN's loss is their difference."""
    model = Path(__file__).with_name("layers.mlir")
    x = np.random.default_rng(0).integers(256, size=(BATCH, 3, 7, 10), dtype=np.uint8)

    def evaluate(targets, run):
        for split in ["train", "val"]:
            np.save(folder / f"{split}_x.npy", x)
            np.save(folder / f"{split}_y.npy", targets)
        return train(options, model, folder, run, loss="mse", lr=0, set="even.alpha=2")

    evaluate(np.zeros((BATCH, LAYERS_OUTPUTS), np.float32), folder / "first")
    outputs = export_and_predict(options, folder / "first", x)
    error = np.sqrt(evaluate(outputs, folder / "second") / np.mean(outputs**2))
    return {"exported outputs": (error, "", LOSS_BOUND[options.precision])}


def check_net(net, sgd, export, folder, options):
    """Returns the worst error of each kind, with its bound and its place."""
    model, run = folder / "net.onnx", folder / "run"
    export.write(net, model)
    x, y = write_data(net, folder / "data")
    frozen = [
        name for name, _ in net.named_buffers() if "running" not in name and "batches" not in name
    ]
    flags = dict(sgd)
    # The older exporter does not tell buffers from parameters.
    if frozen and not export.dynamo:
        flags["freeze"] = ",".join(frozen)
    stan_loss = train(options, model, folder / "data", run, **flags)

    reference = train_reference(net, sgd, x, y)
    start, end = get_state(net), get_state(reference)
    weights = read_safetensors(run / "weights.safetensors")
    matched = dict(match_weights(start, read_initializers(model), weights))
    # A gradient that is zero on paper, as before a norm, leaves only rounding.
    floor = {name: 1e-4 * np.abs(value).max() + 1e-6 for name, value in end.items()}
    weight_error = max((relative_error(matched[k], end[k], 1e-3), k) for k in end)
    update_error = max(
        (relative_error(matched[k] - start[k], end[k] - start[k], floor[k]), k) for k in end
    )

    x, y = x[-VALIDATION:], y[-VALIDATION:]
    logits = export_and_predict(options, run, x.numpy())
    assert read_initializers(run / "trained.onnx").keys() == weights.keys()
    loss = torch.nn.functional.cross_entropy(torch.tensor(logits), y).item()
    expected = reference(x.double() / 255).detach().numpy()
    return {
        "weights": (*weight_error, WEIGHT_BOUND[options.precision]),
        "updates": (*update_error, UPDATE_BOUND[options.precision]),
        "exported loss": (abs(loss / stan_loss - 1), "", LOSS_BOUND[options.precision]),
        "exported outputs": (relative_error(logits, expected), "", LOSS_BOUND[options.precision]),
    }


def check_seeded(seed, index, folder, options):
    return check_net(nets.make_net(seed, index), SGD, choose_export(seed, index), folder, options)


def check_vision(name, export, folder, options):
    return check_net(nets.make_vision_net(name), VISION_SGD, export, folder, options)


def list_cases(options):
    """Yields a name, a description and a check, the slowest first."""
    for name in ["resnet18", "mobilenet_v2"] if options.vision else []:
        for dynamo in [False, True]:
            export = Export(dynamo, training=dynamo, folds=False, batch=1 + dynamo)
            yield f"{name}-{dynamo:d}", export, partial(check_vision, name, export)
    for seed in options.seeds:
        for index in range(nets.NETS_PER_SEED):
            export = choose_export(seed, index)
            yield f"seed{seed}-net{index}", export, partial(check_seeded, seed, index)
    yield "layers", "", check_layers


def run_case(options, root, case):
    """Returns whether the case holds, and what to print."""
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    name, description, check = case
    folder = Path(root) / name
    folder.mkdir(parents=True)
    text = f"{name} {description}"
    try:
        errors = check(folder, options)
    except Exception:
        return False, f"{text}\n  FAILED: {traceback.format_exc()}"
    for kind, (error, place, bound) in errors.items():
        verdict = "ok" if error <= bound else "FAILED"
        text += f"\n  {verdict}: {kind} {error:.1e} (bound {bound}) {place}"
    return all(error <= bound for error, _, bound in errors.values()), text


def run(options):
    cases = [case for case in list_cases(options) if re.search(options.only, case[0])]
    keeper = contextlib.nullcontext(options.keep) if options.keep else tempfile.TemporaryDirectory()
    passed = 0
    # PyTorch's threads do not survive a fork.
    context = multiprocessing.get_context("spawn")
    with keeper as root, ProcessPoolExecutor(options.jobs, context) as pool:
        for holds, text in pool.map(partial(run_case, options, root), cases):
            print(text, flush=True)
            passed += holds
    print(f"{passed} of {len(cases)} cases hold")
    return 0 if cases and passed == len(cases) else 1

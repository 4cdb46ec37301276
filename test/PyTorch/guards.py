"""Trains a small net with each guard, in STAN and in simulation.py, and compares the weights."""

import json
import re
import subprocess
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import simulation
import torch
from simulation import Run
from tensors import read_safetensors, relative_error, write_safetensors

# The largest error of a tensor, over its largest value.
WEIGHT_BOUND = 1e-3
# What a case tests must move the weights this far, so that ignoring it cannot pass.
LEAST_EFFECT = 20 * WEIGHT_BOUND
# Rounding may take a few outputs across the threshold.
SKIPPED_BOUND = 1e-3
LEAST_SKIPPED = 0.2
# The fifth batch is short.
SAMPLES = 4 * simulation.BATCH + 3

GUARDS = {
    "last": Run("last", 0.1, measure=2, reuse=2),
    "lite": Run("lite", -0.05, warmup=2),
    "counter": Run("counter", 0.05, periods=7),
    "corr": Run("corr", 0.15, warmup=0, measure=2, reuse=4, periods=4),
    "random": Run("random", 0.6, reuse=3),
}
NEVER = {"last": -1e30, "lite": -1e30, "counter": -1e30, "corr": 1, "random": 0}
PENALTIES = {"conv2.weight.l1": 0.01, "fc1.weight.l2": 0.1, "fc2.weight.l1": 0.005}


def list_cases():
    """Yields a name, a run, and the run that lacks what the case tests."""
    for guard, run in GUARDS.items():
        yield guard, run, replace(run, guard="off")
        yield f"{guard}-never", replace(run, threshold=NEVER[guard]), None
    for guard, run in {**GUARDS, "corr": Run("corr", 0.1, measure=4, reuse=2)}.items():
        yield f"{guard}-mega-batch", replace(run, mega_batch=2), run
    yield "memory", GUARDS["last"], replace(GUARDS["last"], guard="off")
    yield "meprop", replace(GUARDS["last"], meprop=4), GUARDS["last"]
    yield "penalties", replace(GUARDS["last"], penalties=PENALTIES), GUARDS["last"]


def write_inputs(folder):
    """Returns the initial weights, the images and the labels."""
    random = np.random.default_rng(0)
    start = {}
    for layer, shape in simulation.WEIGHTS.items():
        start[f"{layer}.weight"] = random.normal(0, np.prod(shape[1:]) ** -0.5, shape).astype("f4")
        start[f"{layer}.bias"] = random.normal(0, 0.2, shape[0]).astype("f4")
    write_safetensors(folder / "start.safetensors", start)
    x = random.integers(256, size=(SAMPLES, *simulation.SHAPE), dtype=np.uint8)
    y = random.integers(simulation.CLASSES, size=SAMPLES)
    for split in ["train", "val"]:
        np.save(folder / f"{split}_x.npy", x)
        np.save(folder / f"{split}_y.npy", y)
    return start, torch.tensor(x), torch.tensor(y)


def train(options, root, name, run):
    """Returns STAN's weights, its `skipped` by epoch, its settings and its notes."""
    flags = {"data": root, "out": root / name, "init": root / "start.safetensors", "threads": 1}
    flags |= {"device": options.device, "precision": "fp32", "batch-size": simulation.BATCH}
    flags |= {"seed": simulation.SEED, "lr": simulation.RATE, "momentum": simulation.MOMENTUM}
    flags |= {"epochs": run.epochs, "meprop": run.meprop}
    if run.guard != "off":
        flags |= {"memoize": run.guard, "memo-layers": ",".join(simulation.GUARDED)}
        flags |= {"memo-warmup": run.warmup, "memo-measure": run.measure, "memo-reuse": run.reuse}
        flags |= {"memo-threshold": run.threshold, "memo-lowering": options.lowering}
        flags |= {"mega-batch": run.mega_batch, "memo-memory": run.memory}
    command = [options.stan, "train", Path(__file__).with_name("memoized.mlir"), "--no-shuffle"]
    command += [f"--{flag}={value}" for flag, value in flags.items() if value is not None]
    command += [f"--set={setting}={factor}" for setting, factor in run.penalties.items()]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"exit status {done.returncode}: {done.stderr}"
    lines = (root / name / "metrics.jsonl").read_text().splitlines()
    return (
        read_safetensors(root / name / "weights.safetensors"),
        np.array([json.loads(line)["skipped"] for line in lines]),
        json.loads((root / name / "config.json").read_text())["settings"],
        done.stderr,
    )


def distance(actual, expected):
    assert actual.keys() == expected.keys()
    return max(relative_error(actual[name], expected[name]) for name in expected)


def at_most(what, value, bound):
    return value <= bound, f"{what} {value:.1e} (at most {bound})"


def at_least(what, value, bound):
    return value >= bound, f"{what} {value:.2g} (at least {bound})"


def limit_memory(options, root, run):
    """Leaves room for half of the entries, whatever their padding on this device."""
    notes = train(options, root, "unlimited", run)[3]
    kilobytes = float(re.search(r"entry matrices take ([\d.]+) kB", notes)[1])
    return replace(run, memory=round(kilobytes * 1000 / 2))


def check(options, root, inputs, name, run, control):
    """Yields whether each claim holds, and its text."""
    if name == "memory":
        run = limit_memory(options, root, run)
    weights, skipped, settings, notes = train(options, root, name, run)
    if run.memory:
        # A GPU may spill, which changes nothing. A CPU must choose a mega-batch.
        run = replace(run, mega_batch=settings.get("mega_batch"))
        spills = "spilling" in notes
        yield spills or bool(run.mega_batch), f"spills: {spills}, mega-batch: {run.mega_batch}"
    expected, shares = simulation.train(run, *inputs)
    yield at_most("weights", distance(weights, expected), WEIGHT_BOUND)
    yield at_most("error of skipped", np.abs(skipped - shares).max(), SKIPPED_BOUND)
    if control:
        yield at_least("most skipped", skipped.max(), LEAST_SKIPPED)
        effect = distance(weights, simulation.train(control, *inputs)[0])
        yield at_least("effect", effect, LEAST_EFFECT)
    else:
        dense = train(options, root, f"{name}-dense", replace(run, guard="off"))[0]
        yield at_most("most skipped", skipped.max(), 0)
        # Only the order of the sums may differ.
        yield at_most("from STAN's dense run", distance(weights, dense), 1e-5)


def run_case(options, root, inputs, case):
    """Returns whether the case holds, and what to print."""
    try:
        claims = list(check(options, root, inputs, *case))
    except Exception:
        claims = [(False, traceback.format_exc())]
    lines = [f"  {'ok' if holds else 'FAILED'}: {text}" for holds, text in claims]
    return all(holds for holds, _ in claims), "\n".join([case[0], *lines])


def run(options):
    torch.set_num_threads(1)
    cases = [case for case in list_cases() if re.search(options.only, case[0])]
    passed = 0
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        inputs = write_inputs(Path(folder))
        for holds, text in pool.map(partial(run_case, options, Path(folder), inputs), cases):
            print(text, flush=True)
            passed += holds
    print(f"{passed} of {len(cases)} cases hold")
    return 0 if cases and passed == len(cases) else 1

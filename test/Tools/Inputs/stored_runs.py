"""Creates a release's stored runs, or checks that the `stan` on the PATH still opens them.

    stored_runs.py create FIXTURE_DIRECTORY
    stored_runs.py check FIXTURE_DIRECTORY WORK_DIRECTORY CASE

The models and data are those whose defaults are most likely to change: unscaled columns, integer
pixels, a test split, a split that follows --seed, a last batch of one sample, padded tokens,
and an ONNX file with folded parameters.
Results are compared within the rounding that another processor or compiler causes.
"""

import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
from safetensors.numpy import load_file

TOLERANCE = {"rtol": 1e-4, "atol": 1e-5}

MODELS = {
    "columns": """
  stan.recipe {batch_size = 8, optimizer = "adam", lr = 0.01}
  %x = stan.input {shape = [3]}
  %hidden = stan.dense %x {units = 4, bias = false}
  %norm = stan.batch_norm %hidden
  %out = stan.dense %norm {units = 3}
""",
    "pixels": """
  stan.recipe {batch_size = 8, lr = 1.0e-5, momentum = 0.5}
  %x = stan.input {shape = [1, 2, 2]}
  %out = stan.dense %x {units = 2}
""",
    "table": """
  stan.recipe {batch_size = 8, lr = 0.1}
  %x = stan.input {shape = [1, 2, 2], flip = true}
  %backbone = stan.dense %x {units = 5}
  %features = stan.tanh %backbone
  %out = stan.dense %features {units = 2}
""",
    "tokens": """
  stan.recipe {batch_size = 8, lr = 0.5}
  %x = stan.input {shape = [3], tokens = 4}
  %y = stan.targets {shape = [3], tokens = 4}
  %vectors = stan.embedding %x {units = 4}
  %out = stan.linear %vectors {units = 4}
""",
}

# For each run: its data and flags, and the samples to predict.
RUNS = {
    "columns": (["--data=columns.csv", "--label=kind", "--seed=3"], "unlabelled.csv"),
    "pixels": (["--data=int64"], "int64/test_x.npy"),
    "table": (["--data=uint8", "--freeze=backbone", "--memoize=exact"], "uint8/test_x.npy"),
    "tokens": (["--data=tokens"], "tokens/val_x.npy"),
    "folded": (["--data=uint8", "--batch-size=8", "--lr=0.1"], "uint8/test_x.npy"),
}
SEARCH_FLAGS = ["pixels.mlir", "--data=int64", "--device=cpu", "--threads=1"]
SEARCH = ["tune", *SEARCH_FLAGS, "--space=space.toml", "--max-resource=3"]
INTERRUPTED_SEARCH = [*SEARCH, "--resource-steps=12", "--checkpoint-seconds=1e-6"]


def run_stan(*arguments):
    process = subprocess.run(["stan", *arguments], capture_output=True, text=True, check=False)
    assert process.returncode == 0, f"stan {arguments} failed:\n{process.stderr}"
    return process.stdout + process.stderr


def train_run(name, output_directory, *flags):
    flags = [*RUNS[name][0], *flags, "--device=cpu", "--threads=1"]
    model = f"{name}.mlir" if name in MODELS else f"{name}.onnx"
    return run_stan("train", model, f"--out={output_directory}", *flags)


def predict_outputs(run_directory, samples):
    run_stan("predict", run_directory, f"--input={samples}", "--device=cpu", "-o", "outputs.npy")
    outputs = np.load("outputs.npy")
    Path("outputs.npy").unlink()
    return outputs


def evaluate_export(run_directory, samples):
    run_stan("export", run_directory, "-o", "exported.onnx")
    session = onnxruntime.InferenceSession("exported.onnx")
    (model_input,) = session.get_inputs()
    element_type = np.int64 if model_input.type == "tensor(int64)" else np.float32
    is_csv = samples.endswith(".csv")
    values = np.loadtxt(samples, delimiter=",", skiprows=1) if is_csv else np.load(samples)
    (outputs,) = session.run(None, {model_input.name: values.astype(element_type)})
    Path("exported.onnx").unlink()
    return outputs


def read_json_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def write_folded_model():
    """A default export with a folded BatchNorm, and a transposed weight under another name."""
    import torch
    from torch import nn

    torch.manual_seed(0)
    layers = [nn.Conv2d(1, 2, 1), nn.BatchNorm2d(2), nn.Tanh(), nn.Linear(2, 3)]
    net = nn.Sequential(*layers, nn.Flatten(), nn.Linear(12, 2))
    torch.onnx.export(net, (torch.zeros(2, 1, 2, 2),), "folded.onnx", dynamo=False)


def write_inputs():
    write_folded_model()
    for name, layers in MODELS.items():
        Path(f"{name}.mlir").write_text(f'stan.model "{name}" {{{layers}  stan.output %out\n}}\n')
    Path("space.toml").write_text("lr = { log = [1e-8, 1e-6] }\n")
    generator = np.random.default_rng(0)

    # 36 rows leave 33 for training, so the last batch has one sample.
    kinds = generator.integers(3, size=36)
    noise = [0, 4, 1] * generator.normal(size=(36, 3)).round(2)
    columns = np.stack([np.arange(36), 50 + 9 * kinds, kinds], 1) + noise
    rows = [",".join(f"{value:g}" for value in row) for row in columns]
    labelled = [f"{row},{kind}" for row, kind in zip(rows, kinds, strict=True)]
    Path("columns.csv").write_text("\n".join(["id,mass,size,kind", *labelled, ""]))
    Path("unlabelled.csv").write_text("\n".join(["id,mass,size", *rows[:5], ""]))

    for directory in ("int64", "uint8", "tokens"):
        Path(directory).mkdir()
    for split, count in (("train", 30), ("test", 6)):
        pixels = generator.integers(256, size=(count, 1, 2, 2))
        labels = (pixels[:, 0, 0].sum(1) > pixels[:, 0, 1].sum(1)).astype(np.int64)
        for element_type in ("int64", "uint8"):
            np.save(f"{element_type}/{split}_x.npy", pixels.astype(element_type))
            np.save(f"{element_type}/{split}_y.npy", labels)
    for split, count in (("train", 24), ("val", 5)):
        tokens = generator.integers(1, 4, size=(count, 3))
        tokens[::2, 2] = 0
        np.save(f"tokens/{split}_x.npy", tokens)
        np.save(f"tokens/{split}_y.npy", tokens)


def store_run(name):
    samples = RUNS[name][1]
    train_run(name, f"runs/{name}", "--epochs=2")
    shutil.copytree(f"runs/{name}", "resumed")
    train_run(name, "resumed", "--epochs=4", "--resume")
    expected = Path("expected", name)
    expected.mkdir(parents=True)
    for file_name in ("weights.safetensors", "metrics.jsonl"):
        shutil.copy(Path("resumed", file_name), expected)
    shutil.rmtree("resumed")
    np.save(expected / "outputs.npy", predict_outputs(f"runs/{name}", samples))


def store_searches():
    run_stan(*SEARCH, "--out=runs/search")
    expected = Path("expected/search")
    expected.mkdir()
    np.save(expected / "outputs.npy", predict_outputs("runs/search/best", "int64/test_x.npy"))

    process = subprocess.Popen(["stan", *INTERRUPTED_SEARCH, "--out=runs/interrupted"])
    trials = Path("runs/interrupted/trials.jsonl")
    while not (trials.exists() and trials.read_text().count("\n") >= 3):
        time.sleep(1e-4)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 1, "the search ended before the interrupt"
    shutil.copytree("runs/interrupted", "resumed")
    run_stan(*INTERRUPTED_SEARCH, "--out=resumed", "--resume")
    for file_name in ("trials.jsonl", "best/weights.safetensors", "best/metrics.jsonl"):
        shutil.copy(Path("resumed", file_name), expected)
    shutil.rmtree("resumed")


def create_fixtures():
    os.environ["STAN_CACHE_DIR"] = str(Path("cache").resolve())
    write_inputs()
    for name in RUNS:
        store_run(name)
    store_searches()
    # Of the cache, only the tables and the name of the release's runtime directory are kept.
    for runtime_directory in Path("cache").glob("runtime-*"):
        shutil.rmtree(runtime_directory)
        runtime_directory.mkdir()
        (runtime_directory / "empty").touch()


def assert_same_records(actual, expected, fields):
    assert len(actual) == len(expected), (actual, expected)
    for (record, expected_record), field in itertools.product(
        zip(actual, expected, strict=True), fields
    ):
        np.testing.assert_allclose(record[field], expected_record[field], **TOLERANCE)


def assert_same_training(run_directory, expected):
    weights = load_file(f"{run_directory}/weights.safetensors")
    expected_weights = load_file(expected / "weights.safetensors")
    assert weights.keys() == expected_weights.keys()
    for name, values in weights.items():
        np.testing.assert_allclose(values, expected_weights[name], err_msg=name, **TOLERANCE)
    assert_same_records(
        read_json_lines(f"{run_directory}/metrics.jsonl"),
        read_json_lines(expected / "metrics.jsonl"),
        ["epoch", "step", "train_loss", "val_loss", "val_accuracy"],
    )


def assert_same_outputs(run_directory, samples, expected):
    outputs = np.load(expected / "outputs.npy")
    np.testing.assert_allclose(predict_outputs(run_directory, samples), outputs, **TOLERANCE)
    exported = evaluate_export(run_directory, samples)
    # For tokens, predict writes the tokens and the export gives their logits.
    if exported.ndim > outputs.ndim:
        exported = exported.argmax(-1)
    np.testing.assert_allclose(exported, outputs, **TOLERANCE)


def check_run(name):
    expected = Path("expected", name)
    assert_same_outputs(f"runs/{name}", RUNS[name][1], expected)
    # The second resume reads the files that the first has rewritten.
    for epoch_count in (3, 4):
        print(train_run(name, f"runs/{name}", f"--epochs={epoch_count}", "--resume"))
    assert_same_training(f"runs/{name}", expected)


def check_searches():
    expected = Path("expected/search")
    assert_same_outputs("runs/search/best", "int64/test_x.npy", expected)
    flags = json.loads(Path("runs/search/best.json").read_text())["flags"]
    run_stan("train", *SEARCH_FLAGS, *flags, "--epochs=4", "--out=runs/search/best", "--resume")
    assert read_json_lines("runs/search/best/metrics.jsonl")[-1]["epoch"] == 4

    run_stan(*INTERRUPTED_SEARCH, "--out=runs/interrupted", "--resume")
    assert_same_training("runs/interrupted/best", expected)
    trials, expected_trials = (
        sorted(read_json_lines(directory / "trials.jsonl"), key=lambda t: (t["trial"], t["rung"]))
        for directory in (Path("runs/interrupted"), expected)
    )
    assert_same_records(trials, expected_trials, ["trial", "rung", "step", "val_loss"])


def main():
    command, fixture_directory, *arguments = sys.argv[1:]
    if command == "create":
        Path(fixture_directory).mkdir()
        os.chdir(fixture_directory)
        create_fixtures()
        return
    work_directory, case = arguments
    shutil.copytree(fixture_directory, work_directory)
    os.chdir(work_directory)
    if case == "search":
        check_searches()
    else:
        check_run(case)


main()

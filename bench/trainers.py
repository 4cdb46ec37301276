"""Measures STAN through its command line."""

import itertools
import json
import re
import shutil
import statistics
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from catalog import BENCH, LEARNING_RATE, MOMENTUM, NETS, ROOT, WEIGHT_DECAY, Case
from processes import Child, run
from results import Row

# A trainer prints this just before its first step.
STARTED = " steps of "
COMPILE_SECONDS, RUN_SECONDS = 240, 120
EPOCHS = 6
# The same optimizer as the peers', whatever the model's own recipe.
RECIPE = (
    *("--optimizer", "sgd", "--lr", LEARNING_RATE),
    *("--momentum", MOMENTUM, "--weight-decay", WEIGHT_DECAY),
)


def read_metrics(folder: Path) -> list[Row]:
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def read_profile(log: Path) -> list[Row]:
    rows = re.findall(r"^ *(-?[\d.]+) +[\d.]+  (.+)$", log.read_text(), re.MULTILINE)
    return [{"us": float(us), "stages": stages} for us, stages in rows]


class Stan:
    def __init__(self, tool: Path, scratch: Path) -> None:
        self.tool, self.scratch = tool, scratch
        self.data_lock = threading.Lock()

    def new_folder(self, name: object) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.scratch))

    def model(self, name: str) -> Path:
        return {
            "examples": ROOT / "examples" / f"{name}.mlir",
            "unseen": self.scratch / f"{name}.onnx",
            "large": BENCH / "nets" / f"{name}.mlir",
        }[NETS[name].section]

    def noise(self, case: Case) -> Path:
        net = NETS[case.net]
        samples = max(net.samples[case.device], case.batch)
        folder = self.scratch / "-".join(map(str, ("noise", samples, *net.shape)))
        with self.data_lock:
            if not folder.exists():
                folder.mkdir()
                draw = np.random.default_rng(0).integers
                for split, count in (("train", samples), ("val", 10)):
                    np.save(
                        folder / f"{split}_x.npy", draw(256, size=(count, *net.shape), dtype="u1")
                    )
                    np.save(folder / f"{split}_y.npy", draw(10, size=count, dtype="u1"))
        return folder

    def command(self, verb: str, case: Case, out: Path, *flags: object) -> list[object]:
        return [
            *(self.tool, verb, self.model(case.net), "--out", out, "--device", case.device),
            *("--batch-size", case.batch, "--precision", case.precision, *flags),
        ]

    def train(
        self, case: Case, data: Path, *flags: object, variables: Mapping[str, str] | None = None
    ) -> Path:
        """Returns a folder with the run's own, `run`, and its standard error, `log`."""
        folder = self.new_folder(case)
        command = self.command("train", case, folder / "run", "--data", data, *flags)
        run(command, folder / "log", RUN_SECONDS, variables)
        return folder

    def start(self, case: Case, data: Path, flags: Sequence[object], **variables: str) -> Row:
        """Runs until the first step, by when the trainer has all its memory."""
        folder = self.new_folder(case)
        command = self.command("train", case, folder / "run", "--data", data, *flags)
        begin = time.monotonic()
        with Child([*command, "--epochs", 100_000], folder / "log", variables) as child:
            child.await_line(STARTED, COMPILE_SECONDS)
            return {"seconds": time.monotonic() - begin, "process_bytes": child.memory(case.device)}

    def read_manifest(self, case: Case) -> Row:
        folder = self.new_folder(case)
        command = self.command("build", case, folder / "project", "--optimizer", "sgd")
        run(command, folder / "log", RUN_SECONDS)
        source = next((folder / "project").glob("model.c*")).read_text()
        shutil.rmtree(folder)
        return json.loads(source.partition('Manifest[] = R"(')[2].partition(')";')[0])

    def prepare(self, case: Case, jobs: int) -> Row:
        """Compiles the trainer into the cache, and says how much memory it takes."""
        manifest = self.read_manifest(case)
        launches = len(manifest["launches"])
        # Every job repeats the headers, so while cores are short only deep nets get more.
        jobs = max(jobs, 1 + launches // 16)
        return {
            **self.start(case, self.noise(case), RECIPE, STAN_JOBS=str(jobs)),
            "tensor_bytes": manifest["state_bytes"] + manifest["arena_bytes"],
            "launches": launches,
        }

    def time_step(self, case: Case, threads: int | None, profiles: bool) -> Row:
        """The median over the epochs after the first."""
        flags = [*RECIPE, "--epochs", EPOCHS, *(["--threads", threads] if threads else [])]
        variables = {"STAN_PROFILE": "1"} if profiles else {}
        folder = self.train(case, self.noise(case), *flags, variables=variables)
        seconds = statistics.median(
            (now["train_seconds"] - then["train_seconds"]) / (now["step"] - then["step"])
            for then, now in itertools.pairwise(read_metrics(folder / "run"))
        )
        profile = read_profile(folder / "log")
        shutil.rmtree(folder)
        return {"us": seconds * 1e6, "profile": profile}

    def weights_after_a_step(self, case: Case, rate: float) -> "np.typing.NDArray[np.float64]":
        from safetensors.numpy import load_file

        flags = ("--optimizer", "sgd", "--steps", 1, "--lr", rate, "--lr-warmup", 0)
        folder = self.train(case, self.noise(case), *flags, "--weight-decay", 0)
        weights = load_file(folder / "run" / "weights.safetensors")
        shutil.rmtree(folder)
        trained = [weights[name].ravel() for name in sorted(weights) if "running_" not in name]
        return np.concatenate(trained).astype(np.float64)

    def gradient_error(self, case: Case, exact: Case) -> float:
        """How far a first step is from that of `exact`, as a share of its length."""
        start = self.weights_after_a_step(exact, 1e-30)
        expected, actual = (self.weights_after_a_step(each, 0.01) for each in (exact, case))
        return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected - start))

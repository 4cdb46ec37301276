"""Compiles, trains and times memoized trainers through STAN's command line."""

import contextlib
import itertools
import json
import re
import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path

import memo_data
from catalog import BENCH, ROOT
from memo_catalog import INPUTS, LAYERS, TIMED_LAYER, Trainer
from processes import Child, PartError, run
from results import Row
from trainers import RUN_SECONDS, STARTED, Stan, read_metrics, read_profile

# Dozens of trainers compile side by side.
COMPILE_SECONDS = 900
TRAIN_SECONDS = 3600
# Three periods are timed, from the one in which `corr` gets its third value.
TIMED_EPOCHS, SETTLING_EPOCHS = 10, 4
# No guard diverges on noise at this rate.
TIMED_RATE = 1e-4
# The product and the writing of its entries, but not the count of what was reused.
TIMED_STAGES = re.compile(rf"\b{TIMED_LAYER}(Record)?(Stage)?\b", re.IGNORECASE)
SMOKE_BATCH, SMOKE_STEPS = 8, 2


class MemoStan:
    def __init__(self, stan: Stan, threads: int | None, is_smoke: bool) -> None:
        self.stan, self.threads, self.is_smoke = stan, threads, is_smoke
        self.noises: dict[tuple[int, tuple[int, ...]], Path] = {}
        for name, layer in LAYERS.items():
            self.model(name).write_text(layer.model())

    def model(self, net: str) -> Path:
        if net in LAYERS:
            return self.stan.scratch / f"{net}.mlir"
        example = ROOT / "examples" / f"{net}.mlir"
        return example if example.exists() else BENCH / "nets" / example.name

    def batch(self, net: str) -> int:
        return SMOKE_BATCH if self.is_smoke else INPUTS[net][0]

    def noise(self, net: str, steps: int) -> Path:
        key = self.batch(net) * (SMOKE_STEPS if self.is_smoke else steps), INPUTS[net][1]
        with self.stan.data_lock:
            if key not in self.noises:
                folder = self.stan.new_folder("noise")
                self.noises[key] = memo_data.save(memo_data.draw_noise(*key), folder)
            return self.noises[key]

    def command(self, verb: str, trainer: Trainer, out: Path) -> list[object]:
        model = self.model(trainer.net)
        words: list[object] = [self.stan.tool, verb, model, "--out", out]
        words += ["--device", trainer.device, "--batch-size", self.batch(trainer.net)]
        if trainer.guard != "off":
            words += ["--memoize", trainer.guard, "--memo-lowering", trainer.lowering]
            convolutions = re.findall(r"%(\S+) = stan\.conv", model.read_text())
            if layers := {"all": convolutions, "c1": convolutions[:1], "r1": []}[trainer.layers]:
                words += ["--memo-layers", ",".join(layers)]
        if trainer.frozen:
            words += ["--freeze", trainer.frozen]
        if trainer.meprop and verb == "train":
            words += ["--meprop", trainer.meprop]
        return words

    @contextlib.contextmanager
    def start(
        self, trainer: Trainer, data: Path, *flags: object, **variables: str
    ) -> Iterator[tuple[Child, Path]]:
        """Gives the run and its folder. Leaving the block kills it, which spares it the last
        checkpoint, with its gigabytes of entries."""
        folder = self.stan.new_folder(trainer)
        command = self.command("train", trainer, folder / "run")
        command += ["--data", data, "--checkpoint-seconds", TRAIN_SECONDS, *flags]
        if self.threads:
            command += ["--threads", self.threads]
        try:
            with Child(command, folder / "log", variables) as child:
                yield child, folder / "run"
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def prepare(self, trainer: Trainer, jobs: int) -> Row:
        """Compiles the trainer into the cache, and says what a sample's entries take."""
        folder = self.stan.new_folder(trainer)
        run(self.command("build", trainer, folder / "project"), folder / "log", RUN_SECONDS)
        source = next((folder / "project").glob("model.c*")).read_text()
        shutil.rmtree(folder)
        manifest = json.loads(source.partition('Manifest[] = R"(')[2].partition(')";')[0])
        jobs = max(jobs, 1 + len(manifest["launches"]) // 32)
        with self.start(trainer, self.noise(trainer.net, 1), STAN_JOBS=str(jobs)) as (child, _):
            child.await_line(STARTED, COMPILE_SECONDS)
        return {"row_bytes": manifest["entry_row_bytes"]}

    def train(self, trainer: Trainer, data: Path, epochs: int, *flags: object) -> Row:
        """How the run ends. To diverge is one way."""
        with self.start(trainer, data, "--epochs", epochs, *flags) as (child, folder):
            try:
                child.await_line(f"epoch {epochs}/{epochs} ", TRAIN_SECONDS)
            except PartError:
                if not (folder / "diverged.txt").exists():
                    raise
            metrics = read_metrics(folder)
            config = json.loads((folder / "config.json").read_text())["settings"]
            warmup = config.get("memo_warmup") or 0
            shares = [line["skipped"] for line in metrics[warmup + 1 :: 2]]
            row = {
                "reused": statistics.mean(shares) if shares else None,
                "is_spilled": "spilling" in child.log.read_text(),
                "mega_batch": config.get("mega_batch"),
            }
        if len(metrics) < epochs:
            return {**row, "diverged_in": len(metrics) + 1}
        end = metrics[-1]
        scores = {"loss": end["val_loss"], "accuracy": end["val_accuracy"]}
        return {**row, **scores, "seconds": end["train_seconds"]}

    def time_epochs(
        self, trainer: Trainer, steps: int, threshold: float | None = None, profiles: bool = False
    ) -> Row:
        """A step's microseconds in measuring and in reusing epochs, which alternate. Without a
        guard, both are dense. The profile is of the last epoch's steps, which reuse."""
        flags: list[object] = ["--epochs", TIMED_EPOCHS, "--lr", TIMED_RATE]
        if threshold is not None:
            flags += ["--memo-threshold", threshold]
        variables = {"STAN_PROFILE": "1"} if profiles else {}
        data = self.noise(trainer.net, steps)
        with self.start(trainer, data, *flags, **variables) as (child, folder):
            for line in child.lines(RUN_SECONDS):
                # A profile is printed on the way out.
                if f"epoch {TIMED_EPOCHS}/" in line and not profiles:
                    break
            metrics, profile = read_metrics(folder), read_profile(child.log)
        timed = metrics[SETTLING_EPOCHS:]
        times = [
            1e6 * (now["train_seconds"] - then["train_seconds"]) / (now["step"] - then["step"])
            for then, now in itertools.pairwise(metrics[SETTLING_EPOCHS - 1 :])
        ]
        if any(line["skipped"] for line in timed[::2]):
            raise PartError("an epoch that should measure reused entries")
        return {
            "measuring_us": statistics.median(times[::2]),
            "reusing_us": statistics.median(times[1::2]),
            "reused": statistics.mean(line["skipped"] for line in timed[1::2]),
            "profile": profile,
        }

    def time_forward(self, trainer: Trainer, steps: int, share: float | None) -> Row:
        """A reusing step of a frozen net, or on a GPU the launches of its timed layer alone.

        `--explain` would not do, as the step that it times does not reuse.
        """
        profiles = trainer.device == "cuda"
        timing = self.time_epochs(trainer, steps, share, profiles)
        if abs(timing["reused"] - (share or 0)) > 0.02:
            raise PartError(f"it reused {timing['reused']:.1%}, and not {share or 0:.0%}")
        row = {"us": timing["reusing_us"], "step_us": timing["reusing_us"]}
        if profiles:
            launches = [it for it in timing["profile"] if TIMED_STAGES.search(it["stages"])]
            if not launches:
                raise PartError(f"the profile has no launch for '{TIMED_LAYER}'")
            row |= {"us": sum(each["us"] for each in launches), "profile": timing["profile"]}
            row["is_fused"] = any("pool" in each["stages"].lower() for each in launches)
        return row

    def time_backward(self, trainer: Trainer) -> Row:
        """The microseconds of all launches that make a gradient, with the updates in them."""
        with self.start(trainer, self.noise(trainer.net, 1), "--explain") as (child, _):
            lines = itertools.takewhile(lambda line: STARTED not in line, child.lines(RUN_SECONDS))
            text = "".join(lines)
        launches = re.findall(r"^\d+\. ([\d.]+) us.*\n((?: +.*\n)+)", text, re.MULTILINE)
        times = [float(us) for us, stages in launches if re.search(r"[._]grad\b", stages)]
        if not times:
            raise PartError("--explain lists no gradient")
        return {"us": sum(times)}

#!/usr/bin/env python3
"""Measure sequence models beside PyTorch, and write results.json and tables.md.

The exit status is 1 if a part fails, or misses a target. docs/sequences.md has the method.
"""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness
import memo_data
import numpy as np
import peers
from catalog import ROOT
from processes import run
from results import Results, Row
from trainers import RECIPE, read_metrics

LEAST_SPEEDUP = {"cuda": 2.5, "cpu": 1}
MOST_ERROR, MOST_ERROR_GAP = 10, 0.5
BATCH, LENGTH, ENCODER_LENGTH = 128, 16, 64
STEPS_IN_EPOCH = {"cuda": 400, "cpu": 8}
DECODED = (5_000, 20_000)
RUN_SECONDS = 7200
EXAMPLE = ROOT / "examples" / "phonemes"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="for the results")
    add("--device", choices=LEAST_SPEEDUP, default="cuda")
    add(
        "--words",
        type=Path,
        metavar="DIR",
        help="from examples/phonemes/prepare.sh; adds that example",
    )
    add("--epochs", type=int, default=12, metavar="N", help="on the words (12)")
    add("--peers", type=Path, metavar="FILE", help="a script that times more peers")
    add("--threads", type=int, metavar="N", help="(all cores)")
    add("--stan", type=Path, default=ROOT / "build" / "bin" / "stan", metavar="FILE")
    arguments = parser.parse_args()
    harness.check_paths(parser, (arguments.stan, arguments.words, arguments.peers), arguments.out)
    return arguments


def score(pairs: Path, predictions: str) -> float:
    """The share of phonemes that are wrong, in percent."""
    line = subprocess.check_output([EXAMPLE / "score.sh", pairs], input=predictions, text=True)
    return float(line.partition("%")[0])


class Sequences:
    def __init__(self, arguments: argparse.Namespace, results: Results, scratch: Path) -> None:
        self.arguments, self.results, self.scratch = arguments, results, scratch
        self.lines = ["| | STAN | best peer |", "| --- | --- | --- |"]
        self.misses: list[str] = []

    def stan(self, *words: object) -> str:
        command = [self.arguments.stan, *words, "--device", self.arguments.device]
        return run(command, self.scratch / "log", RUN_SECONDS)

    def add(self, figure: str, ours: float, theirs: float) -> None:
        self.results.add("figure", {"figure": figure, "stan": ours, "peer": theirs})
        self.lines.append(f"| {figure} | {ours:.4g} | {theirs:.4g} |")

    def time_step(self, model: Path, length: int, target: tuple[int, ...]) -> float:
        """In microseconds, on random tokens. `target` is the shape of a sample's."""
        steps = STEPS_IN_EPOCH[self.arguments.device]
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        draw = np.random.default_rng(0).integers
        splits = (
            (name, draw(1, 64, (count, length), "u1"), draw(1, 64, (count, *target), "u1"))
            for name, count in (("train", BATCH * steps), ("val", 10))
        )
        data, out = memo_data.save(splits, folder), folder.with_suffix(".run")
        flags = ("--epochs", 6, "--batch-size", BATCH, *RECIPE)
        self.stan("train", model, "--data", data, "--out", out, *flags)
        ends = [line["train_seconds"] for line in read_metrics(out)]
        return statistics.median(b - a for a, b in itertools.pairwise(ends)) * 1e6 / steps

    def ask_pytorch(
        self, job: str, *words: object, seconds: float = peers.PEER_SECONDS
    ) -> list[Row]:
        command = [job, self.arguments.device, *words]
        return peers.take_turns(
            [peers.start_worker("torch_sequences.py", command, self.scratch)], seconds
        )

    def time_translator(self) -> None:
        device, model = self.arguments.device, self.scratch / "net.mlir"
        # The peers have shorter rows, and do not clip.
        text = (ROOT / "examples" / "seq2seq.mlir").read_text()
        model.write_text(text.replace("[32]", f"[{LENGTH}]").replace(", clip_norm = 1", ""))
        ours = self.time_step(model, LENGTH, (LENGTH,))
        rows = self.ask_pytorch("translator", LENGTH)
        if self.arguments.peers:
            rows += peers.time_given_peers(self.arguments.peers, ["seq2seq"], self.scratch)
        theirs = min(row["us"] for row in rows)
        self.add("a step of seq2seq, microseconds", ours, theirs)
        if theirs < LEAST_SPEEDUP[device] * ours:
            self.misses.append(f"the step is under {LEAST_SPEEDUP[device]} times as fast")

    def time_encoder(self) -> None:
        model = self.scratch / "encoder.onnx"
        [theirs] = self.ask_pytorch("encoder", ENCODER_LENGTH, model)
        ours = self.time_step(model, ENCODER_LENGTH, ())
        self.add("a step of an imported Transformer, microseconds", ours, theirs["us"])

    def learn_phonemes(self, words: Path) -> None:
        given, out = self.arguments, self.scratch / "phonemes"
        held_out = (words / "val.tsv").read_text().splitlines(keepends=True)
        inputs = {name: self.scratch / f"{name}.tsv" for name in ("val", *DECODED)}
        inputs["val"].write_text("".join(held_out))
        for count in DECODED:
            inputs[count].write_text("".join(itertools.islice(itertools.cycle(held_out), count)))
        [theirs] = self.ask_pytorch(
            "phonemes", words, given.epochs, *inputs.values(), seconds=RUN_SECONDS
        )

        self.stan(
            "train", EXAMPLE / "model.mlir", "--data", words, "--out", out, "--epochs", given.epochs
        )
        self.add(
            f"{given.epochs} epochs on the words, seconds",
            read_metrics(out)[-1]["train_seconds"],
            theirs["train"],
        )
        error = score(inputs["val"], self.stan("predict", out, "--input", inputs["val"]))
        their_error = score(inputs["val"], inputs["val"].with_suffix(".torch").read_text())
        self.add("phonemes that are wrong, %", error, their_error)
        if error >= MOST_ERROR or error > their_error + MOST_ERROR_GAP:
            self.misses.append("too many phonemes are wrong")
        for count in DECODED:
            start = time.monotonic()
            self.stan("predict", out, "--input", inputs[count])
            self.add(
                f"decoding {count:,} words, seconds", time.monotonic() - start, theirs[str(count)]
            )


def main() -> int:
    arguments = parse_arguments()
    if arguments.threads:
        os.environ["OMP_NUM_THREADS"] = str(arguments.threads)
    results = harness.start_results(arguments)
    with harness.scratch_folder() as scratch:
        sequences = Sequences(arguments, results, scratch)
        with results.part("the step of seq2seq"):
            sequences.time_translator()
        with results.part("the step of the Transformer"):
            sequences.time_encoder()
        if arguments.words:
            with results.part("the phonemes"):
                sequences.learn_phonemes(arguments.words)
    return harness.finish(results, [*sequences.lines, ""], sequences.misses)


if __name__ == "__main__":
    sys.exit(main())

"""check_tune.py MODEL FOLDER: searches on FOLDER/data, and compares with stan train."""

import json
import math
import signal
import statistics
import subprocess
import sys
import time
from array import array
from collections import Counter
from pathlib import Path

model, root = Path(sys.argv[1]), Path(sys.argv[2])
common = ["--data", root / "data", "--device=cpu"]
(root / "space.toml").write_text("""
lr = { log = [1e-2, 3] }
weight_decay = { choice = [0, 1e-3, 1e30] }
conv.filters = { int = [5, 8] }
hidden.units = { int = [17, 32] }
drop.rate = { linear = [0, 0.5] }
lrn.alpha = { log = [1e-2, 1] }
"<penalty>" = { log = [1e-5, 1e-2], sets = ["c*.l2", "hidden.l1"] }
meprop = { int = [3, 9] }
""")


def run(*command, status=0):
    result = subprocess.run(["stan", *command], capture_output=True, text=True, check=False)
    assert result.returncode == status, result.stderr
    return result.stdout + result.stderr


def search(out, *flags):
    space = ["--space", root / "space.toml", "--max-resource=9", "--retrain=2"]
    return ["tune", model, *common, *space, "--resource-steps=50", "--out", root / out, *flags]


def read_lines(out):
    lines = [json.loads(line) for line in (root / out / "trials.jsonl").read_text().splitlines()]
    return [line | {"train_seconds": 0} for line in lines]


def read_weights(out):
    content = (root / out / "weights.safetensors").read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    return content[:start], array("f", content[start:])


def assert_same_search(out):
    assert read_lines(out) == lines
    assert (root / out / "best.json").read_text() == (root / "whole/best.json").read_text()
    assert read_weights(f"{out}/best") == read_weights("whole/best")


run(*search("whole", "--threads=2"))
lines = read_lines("whole")
heats = [line for line in lines if not line["retrained"]]
assert Counter((line["bracket"], line["resource"]) for line in heats) == {
    (2, 1): 9,
    (2, 3): 3,
    (2, 9): 1,
    (1, 3): 5,
    (1, 9): 1,
    (0, 9): 3,
}
diverges = [line["settings"]["weight_decay"] > 1 for line in lines]
assert any(diverges)
assert diverges == [line["val_loss"] is None for line in lines]

# The winner was padded and retrained, and is what it would be alone and dense.
best = json.loads((root / "whole/best.json").read_text())
assert best["val_loss"] == min(line["val_loss"] for line in lines if line["retrained"])
settings = best["settings"]
assert "meprop" not in settings
assert (settings["conv.filters"], settings["hidden.units"]) != (8, 32)
assert f"--set=conv.weight.l2={settings['<penalty>']}" in best["flags"]
alone = ["train", model, *common, "--steps=450", *best["flags"]]
run(*alone, "--out", root / "alone")
(header, expected), (best_header, weights) = read_weights("alone"), read_weights("whole/best")
assert header == best_header
assert max(abs(a - b) for a, b in zip(expected, weights, strict=True)) < 1e-4
assert "resuming at step 450" in run(*alone, "--out", root / "whole/best", "--resume")
assert "&#60;penalty&#62;" in (root / "whole/report.html").read_text()

# Killed and interrupted by turns, with its checkpoints damaged once.
journal = root / "broken/trials.jsonl"
for goal, blow in [(4, signal.SIGKILL), (9, signal.SIGINT), (15, signal.SIGKILL)]:
    flags = ["--resume", "--threads=1", "--checkpoint-seconds=0"]
    with subprocess.Popen(["stan", *search("broken", *flags)], stdout=subprocess.PIPE) as process:
        while not journal.exists() or journal.read_text().count("\n") < goal:
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(blow)
    assert process.returncode == (1 if blow == signal.SIGINT else -blow)
    if goal == 9:
        for checkpoint in (root / "broken/checkpoints").iterdir():
            checkpoint.write_bytes(checkpoint.read_bytes()[:-1] + b"?")
with journal.open("a") as torn:
    torn.write('{"trial": ')
assert "already holds" in run(*search("broken"), status=1)
assert "--momentum was 0.5" in run(*search("broken", "--resume", "--momentum=0"), status=1)
run(*search("broken", "--resume"))
assert_same_search("broken")

# Each seed is the run that it would be alone.
run(*alone, "--out", root / "seeds", "--seeds=3")
assert read_weights("seeds/seed-1") == read_weights("alone") != read_weights("seeds/seed-3")
losses = [line["val_loss"] for line in read_lines("seeds")]
spread = json.loads((root / "seeds/seeds.json").read_text())["val_loss"]
assert math.isclose(spread["mean"], statistics.mean(losses))
assert math.isclose(spread["std"], statistics.stdev(losses))

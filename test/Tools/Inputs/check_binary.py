"""check_binary.py DIRECTORY: trains a logistic regression on noisy labels, and predicts with it."""

import csv
import json
import math
import random
import re
import subprocess
import sys
from pathlib import Path

directory = Path(sys.argv[1])
(directory / "data").mkdir()
(directory / "model.mlir").write_text("""stan.model "logistic" {
  %x = stan.input {shape = [2]}
  %logit = stan.dense %x {units = 1}
  stan.output %logit
}""")
generator = random.Random(0)
for split, count in [("train", 200), ("val", 40)]:
    inputs = [(generator.gauss(0, 1), generator.gauss(0, 1)) for _ in range(count)]
    labels = ["yes" if a + generator.gauss(0, 0.5) > 0 else "no" for a, _ in inputs]
    lines = [f"{a:.3f},{b:.3f},{label}" for (a, b), label in zip(inputs, labels, strict=True)]
    (directory / f"data/{split}.csv").write_text("\n".join(["a,b,y", *lines, ""]))
(directory / "new.csv").write_text("a,b\n" + "".join(f"{a:.3f},{b:.3f}\n" for a, b in inputs))


def run_stan(command):
    subprocess.run(["stan", *command.split(), "--device=cpu"], cwd=directory, check=True)


run_stan("train model.mlir --data=data --label=y --loss=binary-cross-entropy --lr=1 --out=run")
run_stan("predict run --input=new.csv -o out.csv")
rows = list(csv.DictReader((directory / "out.csv").read_text().splitlines()))
for row in rows:
    logit = float(row["output_0"])
    assert row["class"] == ("yes" if logit > 0 else "no")
    assert abs(float(row["probability"]) - 1 / (1 + math.exp(-abs(logit)))) < 1e-4

wrong = [row for row, label in zip(rows, labels, strict=True) if row["class"] != label]
assert 0 < len(wrong) <= 10
metrics = json.loads((directory / "run/metrics.jsonl").read_text().splitlines()[-1])
assert math.isclose(metrics["val_accuracy"], 1 - len(wrong) / len(rows))

report = (directory / "run/report.html").read_text()
assert "Confusion matrix" in report
wrong.sort(key=lambda row: -abs(float(row["output_0"])))
mistakes = re.findall(r"<tr><td>(\d+)<td><b>\w+</b><td class=wrong>(\w+)", report)
assert mistakes == [(row["sample"], row["class"]) for row in wrong]

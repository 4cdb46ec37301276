"""reaches.py RUN FIELD LEAST: fails unless the run's last metrics have FIELD at LEAST or more."""

import json
import sys
from pathlib import Path

run, field, least = sys.argv[1:]
last = json.loads((Path(run) / "metrics.jsonl").read_text().splitlines()[-1])
if not last[field] >= float(least):
    sys.exit(f"{field} is below {least}: {last}")

"""The measurements of one run, which are saved as each arrives."""

import contextlib
import json
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from processes import PartError

VERSION = 1
Row = dict[str, Any]


class Results:
    """Rows of several kinds, in `results.json`."""

    def __init__(self, folder: Path, rows: list[Row] | None = None) -> None:
        self.folder, self.rows = folder, rows or []
        self.lock, self.start = threading.Lock(), time.monotonic()

    @staticmethod
    def load(folder: Path) -> "Results":
        saved = json.loads((folder / "results.json").read_text())
        if saved["version"] != VERSION:
            raise ValueError(f"its version is {saved['version']}, not {VERSION}")
        return Results(folder, saved["rows"])

    def add(self, kind: str, fields: Row) -> None:
        with self.lock:
            self.rows.append({"kind": kind, **fields})
            self.write(
                "results.json", json.dumps({"version": VERSION, "rows": self.rows}, indent=1)
            )
            brief = " ".join(
                f"{value:.4g}" if isinstance(value, float) else str(value)
                for value in fields.values()
                if not isinstance(value, list)
            )
            print(f"{time.monotonic() - self.start:4.0f} s  {kind} {brief}", flush=True)

    def write(self, name: str, text: str) -> None:
        temporary = self.folder / f"{name}.new"
        temporary.write_text(text)
        temporary.replace(self.folder / name)

    def find(self, kind: str, fields: Row | None = None) -> list[Row]:
        wanted = {"kind": kind, **(fields or {})}
        return [row for row in self.rows if wanted.items() <= row.items()]

    def first(self, kind: str, fields: Row | None = None) -> Row:
        """Empty if there is none."""
        return next(iter(self.find(kind, fields)), {})

    @contextlib.contextmanager
    def part(self, name: str) -> Iterator[None]:
        """Records a failure of the block, and goes on after it."""
        try:
            yield
        except (PartError, OSError, ValueError, KeyError, ImportError) as error:
            self.add("failure", {"part": name, "cause": str(error).strip()})

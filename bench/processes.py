"""Child processes that have a time limit, and that end when the benchmark does."""

import contextlib
import json
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self


class PartError(Exception):
    """One part of the benchmark failed; the rest goes on."""


class Child:
    """A command in a process group of its own. Its standard error goes to `log`."""

    # On the monotonic clock. No limit runs past it.
    deadline: ClassVar[float] = float("inf")
    alive: ClassVar[set["Child"]] = set()

    def __init__(
        self, command: Sequence[object], log: Path, variables: Mapping[str, str] | None = None
    ) -> None:
        if time.monotonic() >= Child.deadline:
            raise PartError("the benchmark's time was up")
        self.log, self.expired = log, False
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env={**os.environ, **(variables or {})},
                text=True,
                errors="replace",
                start_new_session=True,
            )
        Child.alive.add(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self.process.wait()

    def kill(self) -> None:
        if self in Child.alive:
            Child.alive.discard(self)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)

    @classmethod
    def kill_all(cls) -> None:
        cls.deadline = 0
        for child in list(cls.alive):
            child.kill()

    def expire(self) -> None:
        self.expired = True
        self.kill()

    def lines(self, seconds: float) -> Iterator[str]:
        """What it prints. Raises if it then fails, or once `seconds` have passed."""
        assert self.process.stdout
        timer = threading.Timer(min(seconds, Child.deadline - time.monotonic()), self.expire)
        timer.daemon = True
        timer.start()
        try:
            while line := self.process.stdout.readline():
                yield line
            status = self.process.wait()
        finally:
            timer.cancel()
        if self.expired:
            raise PartError("it ran out of time")
        if status != 0:
            raise PartError(f"status {status}: {self.log.read_text(errors='replace')[-1500:]}")

    def await_line(self, marker: str, seconds: float) -> str:
        for line in self.lines(seconds):
            if marker in line:
                return line
        raise PartError(f"it ended without printing {marker!r}")

    def await_json(self, seconds: float) -> dict[str, Any]:
        return json.loads(self.await_line('{"', seconds))

    def tell(self) -> None:
        assert self.process.stdin
        with contextlib.suppress(BrokenPipeError):
            print(file=self.process.stdin, flush=True)

    def memory(self, device: str) -> int | None:
        """In bytes: what it holds on the GPU now, or the most that it has held on the host."""
        with contextlib.suppress(OSError, ValueError, subprocess.SubprocessError):
            if device == "cpu":
                status = Path(f"/proc/{self.process.pid}/status").read_text()
                return int(status.partition("VmHWM:")[2].partition("kB")[0]) << 10
            for line in query_gpu("--query-compute-apps=pid,used_memory").splitlines():
                pid, mebibytes = line.split(",")
                if int(pid) == self.process.pid:
                    return int(mebibytes) << 20
        return None


def query_gpu(query: str) -> str:
    command = ["nvidia-smi", query, "--format=csv,noheader,nounits"]
    return subprocess.check_output(command, text=True, timeout=30)


def run(
    command: Sequence[object], log: Path, seconds: float, variables: Mapping[str, str] | None = None
) -> str:
    with Child(command, log, variables) as child:
        return "".join(child.lines(seconds))

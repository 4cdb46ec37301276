"""What each section of the benchmark measures."""

import json
import os
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

import catalog
from catalog import BENCH, NETS, Case
from processes import Child, PartError, run
from results import Results
from trainers import COMPILE_SECONDS, RUN_SECONDS, Stan, read_metrics

SECTIONS = {
    "examples": "the five examples",
    "unseen": "four nets from ONNX that STAN is not tuned on",
    "large": "AlexNet and a layer of OverFeat (GPU)",
    "batches": "batch sizes from 8 to 4,096 (GPU)",
    "threads": "from one thread to every core (CPU)",
    "bf16": "its time and error beside fp32's (CPU)",
    "startup": "the time to LeNet's first step, cold and cached",
    "accuracy": "the time to 99% on MNIST (GPU; needs --mnist)",
    "size": "a LeNet trainer from stan build, and what it links",
}
CORES = len(os.sched_getaffinity(0))
PEER_SCRIPTS = {"cuda": "step_times.py", "cpu": "cpu_step_times.py"}
PEER_SECONDS = 300


class Benchmark:
    """The chosen sections, on one device."""

    def __init__(
        self, stan: Stan, results: Results, device: str, sections: list[str], nets: list[str]
    ) -> None:
        self.stan, self.results, self.device = stan, results, device
        self.sections, self.nets = sections, nets

    def cases(self, names: tuple[str, ...], section: str, device: str) -> list[Case]:
        if section not in self.sections or device != self.device:
            return []
        return [Case.usual(name, device) for name in names if name in self.nets]

    def usual_cases(self) -> list[Case]:
        return [
            Case.usual(name, self.device)
            for name in self.nets
            if NETS[name].section in self.sections and self.device in NETS[name].targets
        ]

    def swept_cases(self) -> list[Case]:
        cases = self.cases(catalog.SWEPT_NETS, "batches", "cuda")
        return [replace(case, batch=batch) for case in cases for batch in catalog.SWEPT_BATCHES]

    def peers_for(self, case: Case) -> list[str]:
        net = NETS[case.net]
        if self.device == "cpu":
            return ["eager", "channels last"] if len(net.shape) == 3 else ["eager"]
        if net.section == "unseen":
            return ["eager", "graph", "compile"]
        return ["graph", "layer"] if case.net == "overfeat" else ["graph"]

    def start_torch(self, *words: object) -> Child:
        command = [sys.executable, BENCH / "torch_worker.py", *words]
        log = self.stan.new_folder("torch") / "log"
        return Child(command, log, {"TORCHINDUCTOR_COMPILE_THREADS": "2"})

    def describe(self, names: list[str]) -> None:
        with (
            self.results.part("the export to ONNX"),
            self.start_torch("describe", self.stan.scratch, *names) as worker,
        ):
            for line in worker.lines(RUN_SECONDS):
                if line.startswith('{"'):
                    self.results.add("work", json.loads(line))

    def compile_all(self, cases: list[Case]) -> list[Case]:
        """Returns those that compiled."""
        names = [name for name in self.nets if not self.results.find("work", {"net": name})]
        with ThreadPoolExecutor(CORES + 1) as pool:
            described = pool.submit(self.describe, names)

            def prepare(case: Case) -> None:
                if NETS[case.net].section == "unseen":
                    described.result()
                with self.results.part(f"compiling {case}"):
                    trainer = self.stan.prepare(case, CORES // len(cases))
                    self.results.add("trainer", {**asdict(case), **trainer})

            # The slowest go first.
            list(pool.map(prepare, sorted(cases, key=lambda case: case.net != "resnet18")))
        return [case for case in cases if self.results.find("trainer", asdict(case))]

    def time_stan(self, case: Case, profiles: bool = False, threads: int | None = None) -> None:
        with self.results.part(f"timing {case}"):
            step = self.stan.time_step(case, threads, profiles or case.net == "overfeat")
            self.results.add("step", {**asdict(case), "threads": threads, **step})

    def time_torch(self, case: Case, peer: str, worker: Child) -> None:
        worker.tell()
        step = worker.await_json(RUN_SECONDS)
        memory = {"process_bytes": worker.memory(self.device)}
        self.results.add("peer", {**asdict(case), "peer": peer, **step, **memory})

    def time_steps(self, profiles: bool) -> None:
        compared = self.usual_cases() + self.swept_cases()
        threaded = self.cases(catalog.THREADED_NETS, "threads", "cpu")
        exact = self.cases(catalog.BF16_NETS, "bf16", "cpu")
        coarse = [replace(case, precision="bf16") for case in exact]
        cases = list(dict.fromkeys(compared + threaded + exact + coarse))
        if not cases:
            return
        jobs = [(case, peer) for case in compared for peer in self.peers_for(case)]

        # A GPU's peers take long to get ready, so they do that while nvcc runs.
        workers: dict[tuple[Case, str], Child] = {}
        if self.device == "cuda":
            for case, peer in sorted(jobs, key=lambda job: job[1] != "compile"):
                with self.results.part(f"PyTorch's {peer} on {case}"):
                    workers[case, peer] = self.start_torch(
                        "step", case.net, self.device, case.batch, peer
                    )
        ready_by = time.monotonic() + COMPILE_SECONDS
        cases = self.compile_all(cases)
        for (case, peer), worker in list(workers.items()):
            with self.results.part(f"PyTorch's {peer} on {case}"):
                del workers[case, peer]
                worker.await_json(max(1, ready_by - time.monotonic()))
                workers[case, peer] = worker

        for case in cases:
            self.time_stan(case, profiles and case in self.usual_cases())
        for case, peer in jobs:
            with self.results.part(f"PyTorch's {peer} on {case}"):
                if self.device == "cpu":
                    workers[case, peer] = self.start_torch(
                        "step", case.net, "cpu", case.batch, peer
                    )
                    workers[case, peer].await_json(RUN_SECONDS)
                if (case, peer) in workers:
                    with workers[case, peer] as worker:
                        self.time_torch(case, peer, worker)
        for case in filter(cases.__contains__, threaded):
            for power in range((CORES - 1).bit_length()):
                self.time_stan(case, threads=1 << power)
        for case, reference in zip(coarse, exact, strict=True):
            if case in cases and reference in cases:
                with self.results.part(f"the error of {case}"):
                    error = self.stan.gradient_error(case, reference)
                    self.results.add("error", {**asdict(case), "share": error})

    def measure_limits(self) -> None:
        if not self.usual_cases():
            return
        with self.results.part("the limits"), self.start_torch("limits", self.device) as worker:
            worker.await_json(RUN_SECONDS)
            worker.tell()
            self.results.add("limits", {"device": self.device, **worker.await_json(RUN_SECONDS)})

    def time_given_peers(self, folder: Path) -> None:
        names = [case.net for case in self.usual_cases() if NETS[case.net].section == "examples"]
        if not names:
            return
        command = [sys.executable, folder / PEER_SCRIPTS[self.device], *names]
        log = self.stan.new_folder("peers") / "log"
        with self.results.part("the given peers"), Child(command, log) as script:
            for line in script.lines(PEER_SECONDS):
                if not line.startswith('{"'):
                    continue
                row = json.loads(line)
                with self.results.part(f"the given {row['peer']} on {row['net']}"):
                    if "us_per_step" not in row:
                        raise PartError(row.get("error", "it has no time"))
                    case = asdict(Case.usual(row["net"], self.device))
                    step = {"peer": row["peer"], "us": row["us_per_step"], "is_given": True}
                    self.results.add("peer", {**case, **step})

    def time_startup(self, mnist: Path | None) -> None:
        case = Case.usual("lenet", self.device)
        with self.results.part("startup"):
            data = mnist or self.stan.noise(case)
            cache = str(self.stan.new_folder("cache"))
            cold, *cached = (
                self.stan.start(case, data, (), STAN_CACHE_DIR=cache)["seconds"] for _ in range(4)
            )
            seconds = {"cold_seconds": cold, "cached_seconds": sorted(cached)[1]}
            self.results.add("startup", {"device": self.device, **seconds, "is_mnist": bool(mnist)})
        if self.device == "cuda":
            with self.results.part("the driver's startup"):
                command = [sys.executable, BENCH / "driver_startup.py"]
                output = run(command, self.stan.new_folder("driver") / "log", 30)
                self.results.add("driver", json.loads(output))

    def time_accuracy(self, mnist: Path) -> None:
        """Finds the shortest run of LeNet's own recipe in which three seeds all end at 99%."""
        case = Case.usual("lenet", self.device)
        with self.results.part("accuracy"):
            for epochs in (3, 4, 5, 6, 8, 10):
                for seed in range(3):
                    folder = self.stan.train(case, mnist, "--epochs", epochs, "--seed", seed)
                    last = read_metrics(folder / "run")[-1]
                    end = {"accuracy": last["val_accuracy"], "seconds": last["train_seconds"]}
                    self.results.add("accuracy", {"epochs": epochs, "seed": seed, **end})
                    if end["accuracy"] < catalog.MNIST_ACCURACY:
                        break
                else:
                    return

    def measure_size(self) -> None:
        folder = self.stan.new_folder("size")
        project, build = folder / "project", folder / "build"
        with self.results.part("size"):
            commands: list[list[object]] = [
                self.stan.command("build", Case.usual("lenet", self.device), project),
                ["cmake", "-S", project, "-B", build],
                ["cmake", "--build", build, "--parallel", CORES],
                ["readelf", "--dynamic", build / "trainer"],
            ]
            outputs = [run(command, folder / "log", 2 * COMPILE_SECONDS) for command in commands]
            links = ", ".join(re.findall(r"\(NEEDED\).*\[(.+)\]", outputs[-1]))
            size = (build / "trainer").stat().st_size
            self.results.add("size", {"device": self.device, "bytes": size, "links": links})

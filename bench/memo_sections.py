"""What each section of the memoization benchmark measures."""

import itertools
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import memo_catalog as catalog
import memo_data
from memo_catalog import WIDE_NET, Trainer
from memo_trainers import MemoStan
from processes import query_gpu
from results import Results, Row
from sections import CORES

SECTIONS = {
    "kernels": "four convolutions' time against the share skipped, by lowering",
    "epochs": "each guard's measuring and reusing epochs against a dense one",
    "wide": "a wide MLP's forward pass with reuse, and backward pass with meProp (CPU)",
    "seeds": "that MLP's accuracy with either (needs --mnist)",
    "5.1": "the thesis's table of loss and memory by guard (needs --cifar)",
    "6.1": "its table of loss by net (needs --mnist and --cifar)",
}
FORWARD_STEPS = 8
SMOKE_SAMPLES, SMOKE_EPOCHS = 40, 6
# A trainer gives its entries three quarters of what is free, and needs some of that itself.
SHARED_MEMORY = 0.6


@dataclass(frozen=True)
class Job:
    """One run, which becomes a row of the kind `section`."""

    section: str
    trainer: Trainer
    # What tells it from the trainer's other runs.
    labels: Row
    measure: Callable[[], Row]
    # The data set that it learns. A job without one is timed, and runs alone.
    data: str | None = None


class Benchmark:
    def __init__(self, stan: MemoStan, results: Results, device: str, seeds: int) -> None:
        self.stan, self.results, self.device, self.seeds = stan, results, device, seeds
        self.data: dict[str, Path] = {}

    def forward_job(self, section: str, trainer: Trainer, share: float | None = None) -> Job:
        measure = partial(self.stan.time_forward, trainer, FORWARD_STEPS, share)
        return Job(section, trainer, {"share": share}, measure)

    def training_job(
        self, section: str, trainer: Trainer, epochs: int, threshold: float | None, seed: int = 0
    ) -> Job:
        data = "mnist" if trainer.net in catalog.MNIST_NETS else "cifar"
        length = SMOKE_EPOCHS if self.stan.is_smoke else epochs
        flags = ["--seed", seed, *([] if threshold is None else ["--memo-threshold", threshold])]

        def measure() -> Row:
            return self.stan.train(trainer, self.data[data], length, *flags)

        labels = {"threshold": threshold, "seed": seed, "epochs": length}
        return Job(section, trainer, labels, measure, data)

    def kernel_jobs(self) -> Iterator[Job]:
        for net in catalog.LAYERS:
            dense = Trainer(net, self.device, frozen=catalog.TIMED_LAYER)
            yield self.forward_job("kernels", dense)
            for lowering in catalog.LOWERINGS:
                trainer = replace(dense, guard="random", lowering=lowering)
                yield from (self.forward_job("kernels", trainer, it) for it in catalog.SHARES)

    def epoch_jobs(self) -> Iterator[Job]:
        for net, steps in catalog.EPOCH_STEPS.items():
            for guard in ("off", *catalog.GUARDS):
                trainer = Trainer(net, self.device, guard)
                # Five values seldom reach an autocorrelation of 0.5, the default.
                threshold = 0.1 if guard == "corr" else None
                measure = partial(self.stan.time_epochs, trainer, steps[self.device], threshold)
                yield Job("epochs", trainer, {}, measure)

    def wide_jobs(self) -> Iterator[Job]:
        dense = Trainer(WIDE_NET, "cpu", frozen=catalog.WIDE_HIDDEN)
        yield self.forward_job("wide", dense)
        for lowering in ("auto", "warp"):
            trainer = replace(dense, guard="random", lowering=lowering)
            yield self.forward_job("wide", trainer, catalog.TARGET_SHARE)
        for count in (0, catalog.MEPROP):
            trainer = Trainer(WIDE_NET, "cpu", meprop=count)
            yield Job("wide", trainer, {}, partial(self.stan.time_backward, trainer))

    def seed_jobs(self) -> Iterator[Job]:
        dense = Trainer(WIDE_NET, self.device)
        for seed in range(self.seeds):
            for trainer, threshold in (
                (dense, None),
                (replace(dense, guard="random"), catalog.TARGET_SHARE),
                (replace(dense, meprop=catalog.MEPROP), None),
            ):
                yield self.training_job("seeds", trainer, catalog.WIDE_EPOCHS, threshold, seed)

    def table_jobs(self, epoch_share: float) -> Iterator[Job]:
        for study in catalog.STUDIES:
            # An even count ends on a reusing epoch wherever the thesis's run does.
            epochs = min(study.epochs, max(10, 2 * round(study.epochs * epoch_share / 2)))
            for variant in study.variants:
                trainer = Trainer(study.net, self.device, variant.guard, variant.layers)
                yield self.training_job(study.table, trainer, epochs, variant.threshold)

    def list_jobs(self, epoch_share: float) -> list[Job]:
        """The quick ones come first, so that a time limit leaves out few."""
        timed = [*self.kernel_jobs(), *self.epoch_jobs(), *self.wide_jobs()]
        return [*timed, *self.seed_jobs(), *self.table_jobs(epoch_share)]

    def load(self, name: str, source: Path) -> None:
        read = {"mnist": memo_data.read_mnist, "cifar": memo_data.read_cifar}[name]
        with self.results.part(f"loading {name}"):
            splits = read(source, SMOKE_SAMPLES if self.stan.is_smoke else None)
            self.data[name] = memo_data.save(splits, self.stan.stan.new_folder(name))

    def prepare(self, jobs: list[Job], sources: dict[str, Path]) -> list[Job]:
        """Compiles and loads on all cores, and returns the jobs that can then run."""
        trainers = list(dict.fromkeys(job.trainer for job in jobs))

        def compile_one(trainer: Trainer) -> None:
            with self.results.part(f"compiling {trainer}"):
                sizes = self.stan.prepare(trainer, CORES // len(trainers))
                self.results.add("trainer", {**asdict(trainer), **sizes})

        needed = {job.data for job in jobs if job.data}
        with ThreadPoolExecutor(CORES + 1) as pool:
            loads = [pool.submit(self.load, name, sources[name]) for name in needed]
            # The slowest go first.
            list(pool.map(compile_one, sorted(trainers, key=lambda it: "resnet" not in it.net)))
            for load in loads:
                load.result()
        return [
            job
            for job in jobs
            if self.results.find("trainer", asdict(job.trainer))
            and (not job.data or job.data in self.data)
        ]

    def entry_bytes(self, job: Job) -> int:
        assert job.data
        row_bytes = self.results.first("trainer", asdict(job.trainer))["row_bytes"]
        return row_bytes * memo_data.count_samples(self.data[job.data])

    def free_bytes(self) -> int:
        if self.device == "cpu":
            return os.sysconf("SC_AVPHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return int(query_gpu("--query-gpu=memory.free").splitlines()[0]) << 20

    def run_job(self, job: Job, is_shared: bool = False) -> None:
        labels = "".join(f", {name} {it}" for name, it in job.labels.items() if it is not None)
        with self.results.part(f"{job.section}: {job.trainer}{labels}"):
            row = {**asdict(job.trainer), **job.labels, **job.measure()}
            if job.data:
                row |= {"entry_bytes": self.entry_bytes(job), "is_shared": is_shared}
            self.results.add(job.section, row)

    def run(self, jobs: list[Job], at_once: int) -> None:
        """Trains `at_once` side by side, except those whose entries would crowd the others out."""
        room = SHARED_MEMORY * self.free_bytes() / at_once if at_once > 1 and jobs else -1
        with ThreadPoolExecutor(at_once) as pool:
            for is_shared, group in itertools.groupby(
                jobs, lambda job: bool(job.data) and self.entry_bytes(job) <= room
            ):
                apply = pool.map if is_shared else map
                list(apply(partial(self.run_job, is_shared=is_shared), group))

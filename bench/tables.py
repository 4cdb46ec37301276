"""The results as Markdown."""

import statistics
from collections.abc import Sequence
from dataclasses import asdict, replace

import catalog
import comparisons
from catalog import NETS, Case
from comparisons import Comparison, compare_usual, step_time
from results import Results

DEVICES = {"cuda": "GPU", "cpu": "CPU"}
PEER_TITLES = {
    "eager": "eager",
    "channels last": "channels last",
    "cpu": "given script",
    "graph": "graph",
    "compile": "compile",
    "jax": "JAX",
}


def table(title: str, head: Sequence[str], rows: Sequence[Sequence[object]], note: str = "") -> str:
    if not rows:
        return ""
    lines = [head, ["---"] * len(head), *rows]
    body = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
    return f"### {title}\n\n{body}\n" + (f"{note}\n\n" if note else "")


def number(value: float | None, unit: str = "") -> str:
    if value is None:
        return ""
    digits = 0 if value >= 100 else 1 if value >= 10 else 2
    return f"{value:,.{digits}f}{unit}"


def megabytes(size: int | None) -> str:
    return number(size / 1e6) if size else ""


def verdict(target: str, is_met: bool) -> str:
    return target if is_met else f"{target}, missed"


def speed(results: Results, device: str) -> str:
    every = compare_usual(results, device)
    rows = [(f"{each.case.net} ({each.case.batch})", each) for each in every]
    if device == "cuda" and (layer := comparisons.compare_large_layer(results)):
        rows.append(("overfeat, the layer alone", layer))
    timed = dict.fromkeys(peer for each in every for peer in each.peers)
    peers = [peer for peer in PEER_TITLES | timed if peer in timed]

    def cells(each: Comparison) -> list[str]:
        target = NETS[each.case.net].targets[device]
        met = verdict(f"{target:g}x", each.speedup >= target) if each.speedup else ""
        times = [each.ours, *(each.peers.get(peer) for peer in peers)]
        return [*map(number, times), number(each.speedup, "x"), met]

    note = ""
    unseen = [each.speedup for each in every if NETS[each.case.net].section == "unseen"]
    if ratios := [ratio for ratio in unseen if ratio]:
        mean = statistics.geometric_mean(ratios)
        note = f"The geometric mean of the {len(ratios)} nets from ONNX is {mean:.2f}x."
        if target := catalog.UNSEEN_MEAN_TARGET.get(device):
            note += f" Its target is {verdict(f'{target}x', mean >= target)}."
    titles = [PEER_TITLES.get(peer, peer) for peer in peers]
    return table(
        f"Microseconds per step on the {DEVICES[device]}, in {catalog.DEFAULT_PRECISION[device]}",
        ["net (batch)", "STAN", *titles, "against the best", "target"],
        [[name, *cells(each)] for name, each in rows],
        note,
    )


def floors(results: Results, device: str) -> str:
    rows = []
    for each in compare_usual(results, device):
        if floor := comparisons.find_floor(results, each.case):
            times = (floor.arithmetic, floor.memory, floor.barriers or None, floor.total, each.ours)
            launches = results.first("trainer", asdict(each.case)).get("launches", "")
            distance = number(each.ours / floor.total, "x")
            rows.append([each.case.net, *map(number, times), distance, launches])
    if not rows:
        return ""
    limits = results.first("limits", {"device": device})
    note = (
        f"Measured with PyTorch {limits['torch']}: {number(limits['flops_per_second'] / 1e12)} "
        f"TFLOP/s in a product, and {number(limits['bytes_per_second'] / 1e9)} GB/s in a copy."
    )
    if limits["barrier_seconds"]:
        note += f" A dependent launch takes {limits['barrier_seconds'] * 1e6:.2f} microseconds."
    head = ["net", "arithmetic", "memory", "barriers", "floor", "STAN", "distance", "launches"]
    return table(f"The floor on the {DEVICES[device]}, in microseconds", head, rows, note)


def memory(results: Results, device: str) -> str:
    rows = []
    for each in compare_usual(results, device):
        ours = results.first("trainer", asdict(each.case))
        peers = [row for row in results.find("peer", asdict(each.case)) if row["peer"] != "layer"]
        cells, ratios = [], []
        for key in ("tensor_bytes", "process_bytes"):
            least = min((row[key] for row in peers if row.get(key)), default=None)
            cells += [megabytes(ours.get(key)), megabytes(least)]
            ratios += [ours[key] / least] if least and ours.get(key) else []
        if ratios:
            rows.append([each.case.net, *cells, verdict("no more", max(ratios) <= 1)])
    head = ["net", "STAN's tensors", "PyTorch's", "STAN's process", "PyTorch's", "target"]
    return table(f"Peak memory on the {DEVICES[device]}, in MB", head, rows)


def batches(results: Results) -> str:
    rows = [
        [
            *(net, each.case.batch, number(each.ours), number(each.peers.get("graph"))),
            *(number(each.speedup, "x"), number(each.case.batch / each.ours)),
        ]
        for net in catalog.SWEPT_NETS
        for each in comparisons.compare_batches(results, net)
    ]
    head = ["net", "batch", "STAN", "graph", "against it", "million samples a second"]
    return table("Microseconds per step by batch size, on the GPU", head, rows)


def threads(results: Results) -> str:
    counts = sorted({row["threads"] for row in results.find("step") if row["threads"]})
    rows = []
    for net in catalog.THREADED_NETS:
        times = [step_time(results, Case.usual(net, "cpu"), count) for count in counts]
        if any(times):
            times += [step_time(results, Case.usual(net, device)) for device in ("cpu", "cuda")]
            rows.append([net, *map(number, times)])
    head = ["net", *map(str, counts), "every core", "CUDA"]
    return table("Microseconds per step by the number of threads", head, rows)


def precisions(results: Results) -> str:
    rows = []
    for net in catalog.BF16_NETS:
        exact = Case.usual(net, "cpu")
        coarse = replace(exact, precision="bf16")
        slow, fast = step_time(results, exact), step_time(results, coarse)
        error = results.first("error", asdict(coarse))
        if slow and fast:
            share = f"{error['share']:.1%}" if error else ""
            rows.append([net, number(slow), number(fast), number(slow / fast, "x"), share])
    head = ["net", "fp32", "bf16", "speed-up", "error of the first gradient"]
    return table("Microseconds per step by precision, on the CPU", head, rows)


def startup(results: Results) -> str:
    rows = []
    for row in results.find("startup"):
        cells = [DEVICES[row["device"]], "MNIST" if row["is_mnist"] else "noise"]
        for seconds, target in (
            (row["cold_seconds"], catalog.COLD_START_SECONDS),
            (row["cached_seconds"], catalog.CACHED_START_SECONDS),
        ):
            cells += [number(seconds), verdict(str(target), seconds <= target)]
        rows.append(cells)
    note = ""
    if driver := results.first("driver"):
        note = (
            f"Any CUDA program here takes {driver['init_seconds']:.2f} s to start the driver, and "
            f"{driver['context_seconds']:.2f} s for a context."
        )
    head = ["device", "data", "cold", "target", "cached", "target"]
    return table("Seconds from `stan train` to LeNet's first step", head, rows, note)


def accuracy(results: Results) -> str:
    rows = []
    for epochs in sorted({row["epochs"] for row in results.find("accuracy")}):
        runs = results.find("accuracy", {"epochs": epochs})
        seconds = statistics.median(run["seconds"] for run in runs)
        is_met = len(runs) == 3 and min(run["accuracy"] for run in runs) >= catalog.MNIST_ACCURACY
        target = verdict(f"{catalog.MNIST_SECONDS} s", seconds < catalog.MNIST_SECONDS)
        shares = ", ".join(f"{run['accuracy']:.2%}" for run in runs)
        rows.append([epochs, shares, f"{seconds:.3f} s", target if is_met else ""])
    head = ["epochs", "accuracy, by seed", "training time", "target"]
    return table("The time to 99% on MNIST", head, rows)


def sizes(results: Results) -> str:
    target = f"{catalog.TRAINER_BYTES / 1e6:g}"
    rows = [
        [
            *(DEVICES[row["device"]], megabytes(row["bytes"])),
            *(verdict(target, row["bytes"] < catalog.TRAINER_BYTES), row["links"]),
        ]
        for row in results.find("size")
    ]
    return table("A LeNet trainer from `stan build`", ["device", "MB", "target", "links"], rows)


def failures(results: Results) -> str:
    rows = [
        [row["part"], row["cause"].rpartition("\n")[2][:200].replace("|", "\\|")]
        for row in results.find("failure")
    ]
    return table("Parts that failed", ["part", "cause"], rows)


def render(results: Results) -> str:
    machine = results.first("machine")
    text = "".join(f"{DEVICES[key]}: {machine[key]}.\n" for key in DEVICES if key in machine) + "\n"
    for part in (speed, floors, memory):
        text += "".join(part(results, device) for device in DEVICES)
    parts = (batches, threads, precisions, startup, accuracy, sizes, failures)
    return (text + "".join(part(results) for part in parts)).rstrip() + "\n"

"""The memoization benchmark's results as Markdown."""

import statistics

import memo_catalog as catalog
from memo_catalog import LAYERS, LOWERINGS, SHARES, Study, Variant
from results import Results, Row
from tables import megabytes, number, table, verdict


def percent(share: float | None, digits: int = 0) -> str:
    return "" if share is None else f"{share:.{digits}%}"


def outcome(run: Row) -> str:
    if "diverged_in" in run:
        return f"diverged in epoch {run['diverged_in']}"
    return f"{run['loss']:.3g}" if run else ""


def entry_size(run: Row) -> str:
    spill = ", spilled" if run["is_spilled"] else ""
    mega_batch = f", in mega-batches of {run['mega_batch']}" if run["mega_batch"] else ""
    return megabytes(run["entry_bytes"]) + spill + mega_batch


def study_rows(results: Results, study: Study) -> list[list[object]]:
    def find(variant: Variant) -> Row:
        labels = {"guard": variant.guard, "layers": variant.layers, "threshold": variant.threshold}
        return results.first(study.table, {"net": study.net, **labels})

    def cells(variant: Variant, run: Row) -> list[object]:
        is_dense = variant.guard == "off"
        control = {} if is_dense else find(Variant("random", variant.layers, 0.5))
        return [
            f"{study.net}, {run['epochs']} of {study.epochs}",
            "dense" if is_dense else f"{variant.guard}, {variant.layers}, {variant.threshold:g}",
            *(variant.loss or "", outcome(run), outcome(find(Variant("off"))), outcome(control)),
            percent(run.get("accuracy"), 2),
            "" if is_dense else percent(run["reused"]),
            *(variant.memory, entry_size(run)),
            number(run.get("seconds"), " *" if run["is_shared"] else ""),
        ]

    return [cells(variant, run) for variant in study.variants if (run := find(variant))]


def thesis_table(results: Results, name: str) -> str:
    studies = [study for study in catalog.STUDIES if study.table == name]
    return table(
        f"The thesis's table {name}",
        [
            *("net, and epochs of the thesis's", "guard, layers, threshold"),
            *("published loss", "loss", "dense loss", "random loss", "accuracy", "reused"),
            *("published memory", "entries (MB)", "seconds"),
        ],
        [row for study in studies for row in study_rows(results, study)],
        "One seed; losses are on the validation set. `reused` is the mean over the reusing epochs. "
        "The published memory is the whole process's. The thesis's control zeroes half of the "
        "outputs, and ours reuses them. A time with * shared the device with other runs.",
    )


def kernels(results: Results) -> str:
    def cell(fields: Row) -> str:
        run = results.first("kernels", fields)
        return number(run.get("us"), " *" if run.get("is_fused") else "")

    rows = []
    for net, layer in LAYERS.items():
        dense = cell({"net": net, "guard": "off"})
        for lowering in LOWERINGS:
            runs = results.find("kernels", {"net": net, "lowering": lowering})
            times = {run["share"]: run["us"] for run in runs}
            if not times:
                continue
            gain = target = ""
            if times.get(0) and times.get(catalog.TARGET_SHARE):
                ratio = times[0] / times[catalog.TARGET_SHARE]
                gain = number(ratio, "x")
                if lowering == "warp":
                    target = verdict(f"{catalog.WARP_TARGET}x", ratio >= catalog.WARP_TARGET)
            cells = [cell({"net": net, "lowering": lowering, "share": it}) for it in SHARES]
            rows.append([layer, lowering, dense, *cells, gain, target])
    gain = f"gain at {percent(catalog.TARGET_SHARE)}"
    return table(
        "Microseconds of a forward convolution, by the share skipped",
        ["layer", "lowering", "dense", *map(percent, SHARES), gain, "target"],
        rows,
        "The guard is `random`, which seldom spares a whole tile. On a GPU a time is that of the "
        "layer's launches in a reusing step, which with * also hold the net's small input and "
        "head. On a CPU it is that of the whole step with the layer frozen. The gain is over the "
        "same lowering at 0%. The thesis reports 1.3x to 4x for `warp`.",
    )


def epochs(results: Results) -> str:
    rows = []
    for run in results.find("epochs"):
        dense = results.first("epochs", {"net": run["net"], "guard": "off"})
        if not dense or run is dense:
            continue
        us = (dense["measuring_us"] + dense["reusing_us"]) / 2
        ratios = run["measuring_us"] / us, run["reusing_us"] / us
        target = verdict(f"{catalog.EPOCH_TARGET}x", max(ratios) <= catalog.EPOCH_TARGET)
        cells = [number(us), *(number(ratio, "x") for ratio in ratios), percent(run["reused"])]
        rows.append([run["net"], run["guard"], *cells, target])
    return table(
        "An epoch's time over a dense one's, with the compiler's lowering",
        ["net", "guard", "dense step (us)", "measuring", "reusing", "reused", "at most"],
        rows,
        "Each is the median of three epochs on noise.",
    )


def wide(results: Results) -> str:
    rows = []
    for run in results.find("wide"):
        dense = results.first("wide", {"frozen": run["frozen"], "guard": "off", "meprop": 0})
        if not dense or run is dense:
            continue
        if run["meprop"]:
            name = f"backward, meProp {run['meprop']}"
            target, published = catalog.BACKWARD_TARGET, float(catalog.BACKWARD_PUBLISHED)
        else:
            name = f"forward, {percent(run['share'])} skipped, `{run['lowering']}`"
            target, published = catalog.FORWARD_TARGET, catalog.FORWARD_PUBLISHED
        gain = dense["us"] / run["us"]
        times = [number(dense["us"]), number(run["us"]), number(gain, "x")]
        rows.append([name, *times, verdict(f"{target}x", gain >= target), f"{published:g}x"])
    return table(
        "Microseconds of the wide MLP's passes on the CPU",
        ["pass", "dense", "skipping", "gain", "target", "published"],
        rows,
        "Forward is a reusing step with the hidden layers frozen, so it includes training the last "
        "one. Backward includes the update, which is fused into it and touches every weight.",
    )


def seeds(results: Results) -> str:
    kinds: dict[str, Row] = {
        "dense": {"guard": "off", "meprop": 0},
        f"{percent(catalog.TARGET_SHARE)} reused at random": {"guard": "random"},
        f"meProp {catalog.MEPROP}": {"meprop": catalog.MEPROP},
    }
    rows, means = [], {}
    for name, fields in kinds.items():
        runs = sorted(results.find("seeds", fields), key=lambda run: run["seed"])
        if not runs:
            continue
        each = ", ".join(percent(run.get("accuracy"), 2) or outcome(run) for run in runs)
        if all("accuracy" in run for run in runs):
            means[name] = statistics.mean(run["accuracy"] for run in runs)
        lost = 100 * (means["dense"] - means[name]) if {"dense", name} <= means.keys() else None
        target = ""
        if fields.get("meprop") and "dense" in means:
            is_met = lost is not None and lost <= catalog.MEPROP_POINTS
            target = verdict(str(catalog.MEPROP_POINTS), is_met)
        cells = [percent(means.get(name), 2), "" if lost is None else f"{lost:.2f}", target]
        rows.append([name, runs[0]["epochs"], each, *cells])
    head = ["run", "epochs", "by seed", "mean", "points lost", "at most"]
    return table("The wide MLP's accuracy on MNIST", head, rows)


def failures(results: Results) -> str:
    causes: dict[str, list[str]] = {}
    for row in results.find("failure"):
        causes.setdefault(" ".join(row["cause"].split()).replace("|", "/"), []).append(row["part"])
    rows = [("; ".join(parts), cause) for cause, parts in causes.items()]
    return table("What failed", ["parts", "cause"], rows)


def render(results: Results) -> str:
    machine = results.first("machine")
    text = f"On {machine.get(machine['device'], 'a GPU')}"
    text += f", with {machine['cpu']}" if machine["device"] == "cuda" else ""
    text += f". CPU threads: {machine['threads']}.\n\n"
    if machine["is_smoke"]:
        text += "This is a smoke test, and its figures mean nothing.\n\n"
    text += thesis_table(results, "5.1") + thesis_table(results, "6.1")
    return text + "".join(part(results) for part in (kernels, epochs, wide, seeds, failures))

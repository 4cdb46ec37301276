"""The results as a picture."""

import io
from collections.abc import Callable
from functools import partial

import catalog
from catalog import NETS
from comparisons import compare_batches, compare_usual, find_floor
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from results import Results

BLUE, GREY = "#2166ac", "#888888"


def draw_speedups(axes: Axes, results: Results, device: str) -> None:
    every = [each for each in compare_usual(results, device) if each.speedup]
    names = [each.case.net for each in every]
    bars = axes.barh(names, [each.speedup or 0 for each in every], color=BLUE)
    axes.bar_label(bars, fmt="%.2fx", padding=3)
    axes.margins(x=0.15)
    targets = [NETS[name].targets[device] for name in names]
    axes.plot(targets, names, "k|", markersize=18, label="target")
    axes.invert_yaxis()
    axes.set(title=results.first("machine").get(device, device).partition(" (")[0])
    axes.set(xlabel="times as fast as the best peer")


def draw_floors(axes: Axes, results: Results) -> None:
    rows = [
        (each.case.net, floor.total, each.ours, min(each.peers.values(), default=float("nan")))
        for each in compare_usual(results, "cuda")
        if (floor := find_floor(results, each.case))
    ]
    names, floors, ours, peers = zip(*rows, strict=True)
    axes.plot(floors, names, "k|", markersize=12, label="floor")
    axes.plot(ours, names, "o", color=BLUE, label="STAN")
    axes.plot(peers, names, "s", color=GREY, label="best peer")
    axes.invert_yaxis()
    axes.set(title="Distance from the GPU's floor", xscale="log", xlabel="microseconds per step")


def draw_batches(axes: Axes, results: Results) -> None:
    for net in catalog.SWEPT_NETS:
        if every := compare_batches(results, net):
            sizes = [each.case.batch for each in every]
            (line,) = axes.loglog(sizes, [each.ours for each in every], "o-", label=net)
            graphs = [each.peers.get("graph", float("nan")) for each in every]
            axes.loglog(sizes, graphs, "--", color=line.get_color())
    axes.set(title="STAN, and PyTorch in a CUDA graph (dashed)")
    axes.set(xlabel="batch size", ylabel="microseconds per step")


def render(results: Results) -> str:
    """SVG, or nothing if there is nothing to draw."""
    panels: list[Callable[[Axes, Results], None]] = [
        partial(draw_speedups, device=device)
        for device in ("cuda", "cpu")
        if any(each.speedup for each in compare_usual(results, device))
    ]
    if any(find_floor(results, each.case) for each in compare_usual(results, "cuda")):
        panels.append(draw_floors)
    if any(compare_batches(results, net) for net in catalog.SWEPT_NETS):
        panels.append(draw_batches)
    if not panels:
        return ""
    columns = 2 if len(panels) % 2 == 0 else len(panels)
    rows = len(panels) // columns
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "stan", "font.size": 9}):
        figure = Figure(figsize=(5 * columns, 3.5 * rows), layout="constrained")
        for index, draw in enumerate(panels):
            axes = figure.add_subplot(rows, columns, index + 1)
            draw(axes, results)
            axes.spines[["top", "right"]].set_visible(False)
            axes.legend()
        svg = io.StringIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()

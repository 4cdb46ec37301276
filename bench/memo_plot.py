"""Kernel time against the share skipped, as a picture."""

import io

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from memo_catalog import LAYERS, LOWERINGS
from results import Results


def draw_layer(axes: Axes, results: Results, net: str) -> None:
    for lowering in LOWERINGS:
        runs = results.find("kernels", {"net": net, "lowering": lowering})
        shares = [100 * run["share"] for run in runs]
        axes.semilogy(shares, [run["us"] for run in runs], "o-", label=lowering)
    if dense := results.first("kernels", {"net": net, "guard": "off"}):
        axes.axhline(dense["us"], color="black", linestyle="--", label="dense")
    axes.set(title=str(LAYERS[net]), xlabel="outputs skipped (%)", ylabel="microseconds")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend()


def render(results: Results) -> str:
    """SVG, or nothing if there is nothing to draw."""
    nets = [net for net in LAYERS if results.find("kernels", {"net": net})]
    if not nets:
        return ""
    columns = 2 if len(nets) % 2 == 0 else len(nets)
    rows = len(nets) // columns
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "stan", "font.size": 9}):
        figure = Figure(figsize=(4.5 * columns, 3.2 * rows), layout="constrained")
        for index, net in enumerate(nets):
            draw_layer(figure.add_subplot(rows, columns, index + 1), results, net)
        svg = io.StringIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()

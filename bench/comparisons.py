"""The figures that follow from the measurements."""

from dataclasses import asdict, dataclass
from math import inf, prod

from catalog import NETS, Case
from results import Results


@dataclass(frozen=True)
class Comparison:
    """Times are in microseconds for each step."""

    case: Case
    ours: float
    peers: dict[str, float]

    @property
    def speedup(self) -> float | None:
        return min(self.peers.values()) / self.ours if self.peers else None


def step_time(results: Results, case: Case, threads: int | None = None) -> float | None:
    return results.first("step", {**asdict(case), "threads": threads}).get("us")


def compare(results: Results, case: Case) -> Comparison | None:
    """A peer that was timed twice, by us and by a given script, has the better time."""
    ours = step_time(results, case)
    if ours is None:
        return None
    peers: dict[str, float] = {}
    for row in results.find("peer", asdict(case)):
        if row["peer"] != "layer":
            peers[row["peer"]] = min(row["us"], peers.get(row["peer"], inf))
    return Comparison(case, ours, peers)


def compare_usual(results: Results, device: str) -> list[Comparison]:
    every = (compare(results, Case.usual(name, device)) for name in NETS)
    return [comparison for comparison in every if comparison]


def compare_batches(results: Results, net: str) -> list[Comparison]:
    """Against the CUDA graph alone, the one peer that is timed at every size."""
    comparisons = []
    for row in results.find("step", {"net": net, "device": "cuda"}):
        case = Case(net, "cuda", row["batch"], row["precision"])
        found = compare(results, case)
        peers = {"graph": found.peers["graph"]} if found and "graph" in found.peers else {}
        comparisons.append(Comparison(case, row["us"], peers))
    return sorted(comparisons, key=lambda each: each.case.batch) if len(comparisons) > 1 else []


def compare_large_layer(results: Results) -> Comparison | None:
    """Our time is that of every launch that has a part of the layer, whatever else is in it."""
    case = Case.usual("overfeat", "cuda")
    launches = results.first("step", asdict(case)).get("profile", [])
    ours = sum(launch["us"] for launch in launches if "large" in launch["stages"].lower())
    peer = results.first("peer", {**asdict(case), "peer": "layer"})
    return Comparison(case, ours, {"graph": peer["us"]}) if ours and peer else None


@dataclass(frozen=True)
class Floor:
    """Microseconds that a step cannot do without."""

    arithmetic: float
    memory: float
    barriers: float

    @property
    def total(self) -> float:
        return max(self.arithmetic, self.memory) + self.barriers


def find_floor(results: Results, case: Case) -> Floor | None:
    limits = results.first("limits", {"device": case.device})
    work = results.first("work", {"net": case.net})
    if not limits or not work:
        return None
    # Weights and momenta, and what the backward pass needs, go out and come back unless they
    # stay in the cache.
    value_bytes = 2 if case.precision == "bf16" else 4
    kept = 8 * work["parameters"] + case.batch * work["saved_values"] * value_bytes
    moved = case.batch * prod(NETS[case.net].shape) + 2 * max(0, kept - limits["cache_bytes"])
    # One barrier comes before the update and one after; a norm needs one in each pass.
    barriers = 2 + 2 * work["norms"]
    return Floor(
        1e6 * case.batch * work["flops"] / limits["flops_per_second"],
        1e6 * moved / limits["bytes_per_second"],
        1e6 * barriers * limits["barrier_seconds"],
    )

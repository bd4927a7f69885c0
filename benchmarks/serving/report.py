"""The serving benchmark's two tables."""

from __future__ import annotations

from statistics import median
from typing import NamedTuple

from benchmarks.common import met, print_table
from benchmarks.serving.servers import CONNECTIONS, TITLES

Figures = dict[str, float]
Round = dict[str, Figures]
SOAK_REQUESTS = 200_000
_MOST_MEGABYTES = 100
_MLSERVERS = ("mlserver", "mlserver-batching")
_PEERS = (*_MLSERVERS, "onnx", "bentoml", "keras")
_COLUMNS = {
    "single": (f"Rows/s, {CONNECTIONS} connections", ",.0f"),
    "p50": ("p50 ms, 1 connection", ".2f"),
    "p99": ("p99 ms", ".2f"),
    "named": ("Rows/s, 1,000 named", ",.0f"),
    "tensor": ("Rows/s, 1,000 as a tensor", ",.0f"),
    "ready": ("Ready, s", ".2f"),
    "memory": ("Resident MB", ".0f"),
}


class Target(NamedTuple):
    """A bound on one server's figure over another's."""

    label: str
    figure: str
    ours: str
    theirs: str
    bound: float
    at_most: bool = False
    their_figure: str = ""


_TARGETS = [
    Target("Single rows / FastAPI + ONNX Runtime", "single", "small", "onnx", 1.5),
    Target("Single rows / FastAPI + keras.predict", "single", "small", "keras", 300),
    Target("1,000 named rows / FastAPI + ONNX Runtime", "named", "small", "onnx", 2),
    Target("1,000 rows as a binary tensor / MLServer", "tensor", "small", "mlserver", 2),
    Target("Time to start with the four examples / MLServer", "ready", "examples", "mlserver", 1, at_most=True),
    Target("One explained housing row / a batch of 256", "explained", "examples", "examples", 2, True, "256 rows"),
    Target("Single rows with the decision log / without", "single", "logged", "small", 0.7),
]


def _middle(rounds: list[Round], server: str, figure: str) -> float:
    return median(each[server][figure] for each in rounds)


def print_figures(rounds: list[Round]) -> None:
    rows = []
    for server, figures in rounds[0].items():
        row = [TITLES[server]]
        for figure, (_, style) in _COLUMNS.items():
            row.append(format(_middle(rounds, server, figure), style) if figure in figures else "")
        rows.append(row)
    titles = [title for title, _ in _COLUMNS.values()]
    print_table(f"Medians of {len(rounds)} rounds", ["Server", *titles], rows)


def print_targets(rounds: list[Round], soaked: tuple[float, float] | None) -> None:
    """Those whose servers were run."""
    targets = [*_against_quicker_mlserver(rounds), *_TARGETS]
    if peers := [peer for peer in _PEERS if peer in rounds[0]]:
        best = min(peers, key=lambda peer: _middle(rounds, peer, "p99"))
        targets.append(Target(f"p99 / the best peer's ({TITLES[best]})", "p99", "small", best, 1, at_most=True))
    were_run = rounds[0].keys()
    rows = [_ratio_row(target, rounds) for target in targets if {target.ours, target.theirs} <= were_run]
    if soaked:
        before, after = soaked
        label = f"Resident MB before and after {SOAK_REQUESTS:,} requests"
        is_met = after <= min(_MOST_MEGABYTES, before + 1)
        rows.append([label, f"at most {_MOST_MEGABYTES}, flat", f"{before:.1f}, {after:.1f}", met(is_met)])
    print_table("Median ratios within a round", ["Measure", "Target", "Measured", ""], rows)


def _against_quicker_mlserver(rounds: list[Round]) -> list[Target]:
    """Ours batches single rows too, so the ratio that counts is the lower: with adaptive batching, or without."""
    were_run = [peer for peer in _MLSERVERS if peer in rounds[0]]
    if not were_run:
        return []
    best = max(were_run, key=lambda peer: _middle(rounds, peer, "single"))
    return [
        Target(f"Single rows / the quicker MLServer ({TITLES[best]})", "single", "small", best, 2.5),
        Target("Shipped housing model, single rows / the same with the small network", "single", "examples", best, 2),
    ]


def _ratio_row(target: Target, rounds: list[Round]) -> list[str]:
    ratios = []
    for each in rounds:
        ours = each[target.ours][target.figure]
        theirs = each[target.theirs][target.their_figure or target.figure]
        ratios.append(ours / theirs)
    ratio = median(ratios)
    is_met = ratio <= target.bound if target.at_most else ratio >= target.bound
    side = "most" if target.at_most else "least"
    return [target.label, f"at {side} {target.bound:g}", f"{ratio:,.2f}", met(is_met)]

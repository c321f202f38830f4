"""The charts of the operators and of the models. Needs matplotlib."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Sequence

from models import KINDS, Result

from rtdet._benchmark.measure import Timing


def draw(timings: Sequence[Timing], title: str, path: Path) -> None:
    """A bar for each row that has a goal and a peer."""
    from matplotlib.figure import Figure

    shown = [(t.row.name, t.ours, *t.best_peer) for t in timings if t.row.goal and t.best_peer]
    figure = Figure(figsize=(9, 1.2 + 0.2 * len(shown)), layout="constrained")
    axes, places = figure.subplots(), range(len(shown))
    speed_ups = [theirs / ours for _, ours, _, theirs in shown]
    colours = ["#3b7dc9" if peer == "torchvision" else "#c96a3b" for _, _, peer, _ in shown]
    bars = axes.barh(places, [x - 1 for x in speed_ups], 0.7, 1, color=colours)
    axes.bar_label(bars, [f"{x:.1f}" for x in speed_ups], padding=2, fontsize=7)
    axes.set_yticks(places, [name for name, *_ in shown], fontsize=8)
    axes.set(xscale="log", ylim=(len(shown) - 0.4, -0.6), xlim=(0.5, 1.6 * max(speed_ups)))
    ticks = [1, 2, 5, 10, 20, 50, 100]
    axes.set_xticks(ticks, [str(tick) for tick in ticks])
    axes.set_xlabel(
        "Speed-up over the best peer: torchvision (blue) or another (orange)", fontsize=9
    )
    _finish(axes, title, path)


def draw_models(results: Sequence[Result], title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    names = list(dict.fromkeys(result.model for result in results))
    axes = Figure(figsize=(8, 1 + 0.4 * len(names)), layout="constrained").subplots()
    for kind, shift, colour in zip(KINDS, (-0.2, 0.2), ("#3b7dc9", "#c96a3b")):
        own = [result for result in results if result.kind == kind]
        places = [names.index(result.model) + shift for result in own]
        bars = axes.barh(places, [r.speed_up - 1 for r in own], 0.38, 1, color=colour, label=kind)
        axes.bar_label(bars, [f"{result.speed_up:.2f}" for result in own], padding=2, fontsize=8)
    axes.set_yticks(range(len(names)), names, fontsize=9)
    axes.set(ylim=(len(names) - 0.4, -0.6), xlim=(0.9, 1.08 * max(r.speed_up for r in results)))
    axes.set_xlabel("Speed-up of the unedited model under python -m rtdet run", fontsize=9)
    axes.legend(loc="lower right", frameon=False, fontsize=9)
    _finish(axes, title, path)


def _finish(axes: Any, title: str, path: Path) -> None:
    import matplotlib

    axes.set_title(title, fontsize=9)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    # Text stays text, and the same figures give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "rtdet"}):
        axes.figure.savefig(path, metadata={"Date": None, "Creator": None})

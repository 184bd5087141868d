"""The medians as bar charts, with no background and in colours that suit light and dark pages."""

import math
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.results import Result, Results
from benchmarks.rows import ROWS, Row
from benchmarks.systems import OURS, SYSTEMS

TEXT, OUR_BAR, PEER_BAR = "#767d86", "#2da44e", "#8c959f"
STYLE = {"font.size": 10, "text.color": TEXT, "ytick.color": TEXT, "svg.hashsalt": "chart"}


def _panel(axes: Axes, row: Row, results: dict[str, Result], height: int) -> None:
    sign = 1 if row.lower_is_better else -1
    names = sorted(
        results, key=lambda n: (bool(results[n].failure), sign * (results[n].median or 0))
    )
    lengths = [results[name].median or 0 for name in names]
    bars = axes.barh(
        [SYSTEMS[name].label for name in names],
        lengths,
        color=[OUR_BAR if name == OURS else PEER_BAR for name in names],
        height=0.65,
    )
    axes.bar_label(bars, [str(results[name]) for name in names], padding=4)
    better = "lower" if row.lower_is_better else "higher"
    title = f"{row.title}\n{row.unit}, {better} is better"
    axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
    axes.set(xticks=[], xlim=(0, (max(lengths) or 1) * 1.2), ylim=(height - 0.5, -0.5))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def draw(results: Results, path: Path) -> None:
    names = sorted(results, key=lambda name: -len(results[name]))
    columns = min(2, len(names))
    heights = [len(results[name]) for name in names[::columns]]
    with matplotlib.rc_context(STYLE):
        size = (5.8 * columns, 0.25 * sum(heights) + 0.65 * len(heights))
        figure = Figure(figsize=size, layout="constrained")
        grid = figure.add_gridspec(math.ceil(len(names) / columns), columns, height_ratios=heights)
        for index, name in enumerate(names):
            axes = figure.add_subplot(grid[index])
            _panel(axes, ROWS[name], results[name], heights[index // columns])
        figure.savefig(path, transparent=True, metadata={"Date": None})

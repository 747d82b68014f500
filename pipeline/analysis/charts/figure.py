"""Charts as SVG, PNG or PDF, at the width of a paper's two columns."""

from datetime import date, timedelta
from math import ceil
from pathlib import Path
from typing import Any

import polars as pl

from netstrata.pipeline.analysis.charts.chart import (
    COLOURS,
    COUNTRIES_SHOWN,
    COVERAGE,
    SHADES,
    Chart,
    Line,
)
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.core.errors import NetstrataError

try:
    import numpy as np
    from matplotlib import colors, dates, rc_context, ticker
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch
except ImportError as error:
    raise NetstrataError(
        "Saving a chart needs Matplotlib. Install netstrata's `figures` extra, or "
        "use the SVG and PNG buttons of the HTML report."
    ) from error

_WIDTH, _HEIGHT, _PANEL_HEIGHT = 7.0, 2.8, 1.8  # in inches
_LEGEND_CHARACTERS, _KEY_CHARACTERS = 105, 9  # the widths of a row, and of a label's key
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "date.converter": "concise",
    "text.parse_math": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.hashsalt": "netstrata",
}
_UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_HOLLOW: dict[str, Any] = {
    "linestyle": "",
    "marker": "o",
    "markersize": 3,
    "markeredgewidth": 0.7,
    "markerfacecolor": "white",
}


def save(
    charts: list[Chart], days: Days, countries: tuple[str, ...], path: Path, format: str
) -> None:
    """One above the other, with no title, which a caption gives. Equal data gives an equal file."""
    shown = [_shown(chart, days, countries) for chart in charts]
    tall = _HEIGHT if len(charts) == 1 else _PANEL_HEIGHT
    heights = [
        0.7 + 0.2 * len(lines) if chart.name == COVERAGE else tall
        for chart, lines in zip(charts, shown, strict=True)
    ]
    with rc_context(_STYLE):
        figure = Figure((_WIDTH, sum(heights)), layout="constrained")
        panels = figure.subplots(len(charts), sharex=True, squeeze=False, height_ratios=heights)
        for chart, lines, (axes,) in zip(charts, shown, panels, strict=True):
            if chart.name == COVERAGE:
                legend = _draw_strip(axes, lines, days)
            else:
                legend = _draw_lines(axes, lines, days, chart.caveat)
                axes.set_ylabel(chart.unit)
            axes.legend(
                handles=legend,
                loc="lower center",
                bbox_to_anchor=(0.5, 1),
                ncols=_columns([each.get_label() for each in legend]),
            )
        axes.set_xlim(*_edges(days))
        if (days.last - days.first) < timedelta(7):  # or the ticks would be hours
            axes.xaxis.set_major_locator(dates.DayLocator())
            axes.xaxis.set_major_formatter(dates.DateFormatter("%Y-%m-%d"))
        if credit := " ".join(chart.credit for chart in charts if chart.credit):
            axes.set_xlabel(credit, loc="left", fontsize=6, color="#555555")
        figure.align_ylabels()
        figure.savefig(path, format=format, dpi=300, metadata=_UNDATED.get(format))


def _shown(chart: Chart, days: Days, countries: tuple[str, ...]) -> list[Line]:
    lines = chart.lines(days)
    if chart.is_by_country and countries:
        return [line for line in lines if line.country in countries][: len(COLOURS)]
    most = COUNTRIES_SHOWN if chart.is_by_country else len(COLOURS)
    return lines if chart.name == COVERAGE else lines[:most]


def _columns(labels: list[str]) -> int:
    """As many as fit, in rows of even length."""
    most = max(1, _LEGEND_CHARACTERS // (max(map(len, labels), default=0) + _KEY_CHARACTERS))
    return ceil(len(labels) / ceil(len(labels) / most)) if labels else 1


def _edges(days: Days) -> tuple[float, float]:
    def position(day: date) -> float:
        return float(dates.date2num(day))

    return position(days.first) - 0.5, position(days.last) + 0.5


def _draw_lines(axes: Axes, lines: list[Line], days: Days, caveat: str) -> list[Any]:
    x = pl.date_range(days.first, days.last, eager=True).to_numpy()
    legend = []
    for line, colour in zip(lines, COLOURS, strict=False):
        values = np.array(line.values, dtype=float)
        full = values.copy()
        full[line.partial] = np.nan
        is_gap = np.isnan(np.pad(full, 1, constant_values=np.nan))
        alone = is_gap[:-2] & is_gap[2:]
        if line.low and line.high:
            low, high = np.array([line.low, line.high], dtype=float)
            axes.fill_between(x, low, high, color=colour, alpha=0.25, linewidth=0)
        axes.plot(x, values, color=colour, linewidth=0.6, linestyle=":")
        legend += axes.plot(x, full, color=colour, linewidth=1.1, label=line.label)
        axes.plot(x[alone], full[alone], ".", color=colour, markersize=4)
        if line.partial:  # an unclipped line with no points upsets the layout
            axes.plot(x[line.partial], values[line.partial], color=colour, clip_on=False, **_HOLLOW)
    if any(line.partial for line in lines):
        legend.append(Line2D([], [], color="#555555", label=caveat, **_HOLLOW))
    axes.set_ylim(bottom=0)
    is_large = axes.get_ylim()[1] >= 1e6
    axes.yaxis.set_major_formatter(ticker.EngFormatter() if is_large else "{x:,g}")
    axes.grid(axis="y", color="#e6e9ec", linewidth=0.5)
    axes.set_axisbelow(True)
    return legend


def _draw_strip(axes: Axes, lines: list[Line], days: Days) -> list[Any]:
    shades = colors.LinearSegmentedColormap.from_list("coverage", SHADES, N=1001)
    shares = np.nan_to_num(np.array([line.values for line in lines], dtype=float))
    x = np.linspace(*_edges(days), shares.shape[1] + 1)
    for row, values in enumerate(shares):
        axes.pcolormesh(
            x, [row - 0.42, row + 0.42], [values], cmap=shades, vmin=0, vmax=1, rasterized=True
        )
    axes.set_yticks(range(len(lines)), [line.label for line in lines])
    axes.invert_yaxis()
    axes.xaxis_date()
    keys = {"fully covered": 1.0, "partly covered": 0.5, "no data": 0.0}
    return [Patch(color=shades(share), label=label) for label, share in keys.items()]

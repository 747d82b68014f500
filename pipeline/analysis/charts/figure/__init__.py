"""Charts as SVG, PNG or PDF for a paper, one above the other. Equal data gives an equal file."""

from datetime import date
from pathlib import Path
from typing import Any

from netstrata.pipeline.analysis.charts import style
from netstrata.pipeline.analysis.charts.figure.panels import Panel, panels
from netstrata.pipeline.analysis.charts.marks import Mark
from netstrata.pipeline.core.errors import NetstrataError

try:
    from matplotlib import dates, rc_context
    from matplotlib.axes import Axes

    from netstrata.pipeline.analysis.charts.figure import drawing
    from netstrata.pipeline.analysis.charts.figure.sheet import GREY, Sheet
except ImportError as error:
    raise NetstrataError(
        "Saving a chart needs Matplotlib. Install netstrata's `figures` extra, or "
        "use the SVG and PNG buttons of the HTML report."
    ) from error

__all__ = ["panels", "save"]

_STYLE: dict[Any, Any] = {
    "font.size": 7.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0,
    "legend.labelspacing": 0.35,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 2.4,
    "legend.handletextpad": 0.5,
    "lines.scale_dashes": False,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.hashsalt": "netstrata",
}
_UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_LETTER_INCHES = 0.055  # of a mark's number. Marks whose numbers would touch share one


def save(shown: list[Panel], is_made_up: bool, inches: float, path: Path, format: str) -> None:
    with rc_context(_STYLE):
        sheet = Sheet(inches)
        if is_made_up:
            sheet.write(style.MADE_UP, 7.5, color=style.MARKS["drop"].colour)
            sheet.skip(0.08)
        numbers = _numbered(shown, sheet.plot_width)
        height = min(2.0, 0.45 * inches) if len(shown) == 1 else 1.15
        for panel in shown:
            _add_panel(sheet, panel, height, numbers)
        for mark, number in numbers.items():
            days = "..".join(dict.fromkeys(map(str, (mark.first, mark.last))))
            days = f"since {mark.first}, as of {mark.last}" if mark.is_ongoing else days
            sheet.write(f"({number}) {days}  {mark.text}", 6.5, color=style.MARKS[mark.kind].colour)
        for credit in dict.fromkeys(panel.chart.credit for panel in shown):
            sheet.write(credit, 6, color=GREY)
        sheet.finished().savefig(path, format=format, dpi=300, metadata=_UNDATED.get(format))


def _add_panel(sheet: Sheet, panel: Panel, height: float, numbers: dict[Mark, int]) -> None:
    chart = panel.chart
    sheet.write(panel.title, 8.5, weight="bold")
    sheet.write(" ".join([f"{chart.whose}." * bool(chart.whose), *panel.remarks]), 7, color=GREY)
    if panel.lines:
        if keys := drawing.keys(panel):
            sheet.legend(keys)
        sheet.skip(0.18 if panel.marks else 0.1)
        if chart.is_strip:
            drawing.draw_strips(axes := sheet.axes(0.26 * len(panel.lines)), panel)
        else:
            drawing.draw_lines(axes := sheet.axes(height), panel)
            _draw_marks(axes, panel.marks, numbers)
        if chart.counted:
            drawing.draw_dates(axes, panel.days, sheet.plot_width, is_labelled=False)
            sheet.skip(0.22)
            drawing.draw_counts(axes := sheet.axes(0.32), panel)
        drawing.draw_dates(axes, panel.days, sheet.plot_width)
        sheet.skip(0.2)
    sheet.skip(0.08)


def _numbered(shown: list[Panel], inches: float) -> dict[Mark, int]:
    """In order of time."""
    longest = max((each.days.last - each.days.first).days + 1 for each in shown)
    numbers, number, since = {}, 0, date.min
    for mark in sorted(
        {at for each in shown for at in each.marks}, key=lambda at: (at.first, at.text)
    ):
        if (mark.first - since).days > longest * len(f"({number})") * _LETTER_INCHES / inches:
            number, since = number + 1, mark.first
        numbers[mark] = number
    return numbers


def _draw_marks(axes: Axes, marks: list[Mark], numbers: dict[Mark, int]) -> None:
    labelled = set()
    for mark in sorted(marks, key=lambda each: (each.first, each.text)):
        x, colour = dates.date2num(mark.first), style.MARKS[mark.kind].colour
        axes.axvline(x, color=colour, linewidth=0.6, dashes=(2, 2), alpha=0.7, zorder=1)
        if (number := numbers[mark]) not in labelled:
            labelled.add(number)
            top = axes.get_xaxis_transform()
            axes.text(x, 1.02, f"({number})", size=6.5, ha="center", va="bottom", transform=top)

"""A figure that is filled from the top down, and is as tall as what it holds."""

import textwrap
from math import ceil
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D, BboxTransformTo, ScaledTranslation

GREY = "#555555"

_EDGE, _LEFT, _RIGHT = 0.04, 0.58, 0.1  # in inches, like every length here
_LETTER = 0.56 / 72  # the usual width of a letter, for each point of the font's size
_LEADING = 1.35 / 72
_LEGEND_SIZE, _LEGEND_KEY = 7.5, 0.46


class Sheet:
    def __init__(self, width: float) -> None:
        self.figure, self.width, self.depth = Figure((width, 1)), width, _EDGE
        self._axes: list[tuple[Axes, float, float]] = []
        corner = ScaledTranslation(0, 1, BboxTransformTo(self.figure.bbox))
        self._from_top = Affine2D().scale(1, -1) + self.figure.dpi_scale_trans + corner

    @property
    def plot_width(self) -> float:
        return self.width - _LEFT - _RIGHT

    def skip(self, height: float) -> None:
        self.depth += height

    def write(self, text: str, size: float, **font: Any) -> None:
        letter = _LETTER * size * (1.15 if font.get("weight") else 1)
        for row in textwrap.wrap(text, int((self.width - 2 * _EDGE) / letter)):
            self.skip(size * _LEADING)
            self.figure.text(_EDGE, self.depth, row, size=size, transform=self._from_top, **font)

    def legend(self, keys: list[tuple[Artist, str]]) -> None:
        """In as many columns as fit, and rows of even length."""
        handles, labels = zip(*keys, strict=True)
        letter = _LETTER * _LEGEND_SIZE
        labels = tuple(textwrap.shorten(each, int((self.width - 0.4) / letter)) for each in labels)
        widths = [_LEGEND_KEY + letter * len(label) for label in labels]

        def fits(rows: int) -> bool:
            return sum(max(widths[at : at + rows]) for at in range(0, len(keys), rows)) < self.width

        rows = next(filter(fits, range(1, len(keys))), len(keys))
        self.figure.legend(
            handles,
            labels,
            ncols=ceil(len(keys) / rows),
            fontsize=_LEGEND_SIZE,
            loc="upper left",
            bbox_to_anchor=(_EDGE, self.depth + 0.06),
            bbox_transform=self._from_top,
        )
        self.skip(0.06 + rows * _LEGEND_SIZE * _LEADING)

    def axes(self, height: float) -> Axes:
        self._axes.append((axes := self.figure.add_axes((0, 0, 1, 1)), self.depth, height))
        axes.yaxis.set_label_coords((0.15 - _LEFT) / self.plot_width, 0.5)
        self.skip(height)
        return axes

    def finished(self) -> Figure:
        tall, wide = self.depth + 2 * _EDGE, self.width
        self.figure.set_size_inches(wide, tall)
        for axes, top, height in self._axes:
            bottom = 1 - (top + height) / tall
            axes.set_position((_LEFT / wide, bottom, self.plot_width / wide, height / tall))
        return self.figure

"""What an answer lacks, gathered while it is worked out, so that a gap is never taken for zero."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import date

from netstrata.pipeline.analysis.series.catalog import Catalog
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.core.times import between, ranges_text

_MOST_GAPS = 6


@dataclass
class Notes:
    unbuilt: dict[str, set[str]] = field(default_factory=dict)  # months asked for, by source
    withheld: set[str] = field(default_factory=set)  # provisional days
    remarks: list[str] = field(default_factory=list)  # whole sentences
    _remedies: dict[str, str] = field(default_factory=dict)

    @property
    def is_complete(self) -> bool:
        """Whether every month that was asked for is built. If not, the exit status is 1."""
        return not self.unbuilt

    def add_unbuilt(self, catalog: Catalog, source: str, months: Iterable[str]) -> None:
        for month in months:
            self.unbuilt.setdefault(source, set()).add(month)
        if source in self.unbuilt:
            self._remedies[source] = catalog.remedy(source, min(self.unbuilt[source]))

    def add_gaps(self, name: str, asked: Days | None, seen: Collection[date]) -> None:
        """The days without any row that no other note explains."""
        first, last = (asked.first, asked.last) if asked else (min(seen), max(seen))
        explained = self.withheld.union(map(str, seen), *self.unbuilt.values())
        days = between(str(first), str(last))
        if gaps := ranges_text(day for day in days if explained.isdisjoint([day, day[:7]])):
            shown = gaps.split(", ")
            more = f" and {len(shown) - _MOST_GAPS} more gaps" * (len(shown) > _MOST_GAPS)
            self.remarks.append(
                f"Unknown: {name} has no figures for {', '.join(shown[:_MOST_GAPS])}{more}."
            )

    def lines(self) -> list[str]:
        lines = list(dict.fromkeys(self.remarks))
        if self.withheld:
            lines.append(
                f"Withheld: {ranges_text(self.withheld)}, whose reports are still arriving. Build "
                "the two days that follow, or see the figures so far with `series --provisional`."
            )
        return lines + [
            f"Missing: {source} is not built for {ranges_text(months)}. {self._remedies[source]}"
            for source, months in sorted(self.unbuilt.items())
        ]

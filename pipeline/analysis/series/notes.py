"""What an answer lacks, gathered while it is worked out, so that a gap is never taken for zero."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from netstrata.pipeline.analysis.series.catalog import Catalog
from netstrata.pipeline.core.times import ranges_text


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

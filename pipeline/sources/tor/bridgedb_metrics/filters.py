"""The options that choose rows of BridgeDB's series."""

from netstrata.pipeline.analysis.series.filters import Filter

BY_COUNTRY = Filter("by-country", help="A row for each country that BridgeDB was asked from.")
FILTERS = [BY_COUNTRY]

"""The options that choose rows of OONI's series."""

from netstrata.pipeline.analysis.series.filters import Filter

TEST = Filter("test", "NAMES", "Only these of OONI's: tor,torsf.", column="test")
FILTERS = [TEST]

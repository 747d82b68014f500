"""The charts of all bridges and of chosen bridges."""

from netstrata.pipeline.sources.tor.bridge_extra_infos.charts import chosen, network

SECTIONS = [*network.SECTIONS, chosen.SECTION]

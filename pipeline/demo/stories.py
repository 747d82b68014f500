"""The stories that made-up archives tell."""

from netstrata.pipeline.core.times import between
from netstrata.pipeline.demo.story import Change, Outage, Story

_SECOND_SNOWFLAKE_BRIDGE = "91DA221A"

# Users surge in one country and are blocked in another, and two bridges' reports go missing.
SURGE_AND_BLOCK = Story(
    months=("2022-09", "2022-10"),
    probed_days=tuple(between("2022-10-13", "2022-10-25")),
    changes=(
        Change("2022-09-21", days=99, factor=3.5, country="ir"),
        Change("2022-10-17", days=6, factor=0.1, country="cn"),
    ),
    outages=(
        Outage("2022-09-10", days=3, instances="flakey2 "),
        Outage("2022-10-06", days=4, instances=_SECOND_SNOWFLAKE_BRIDGE),
    ),
    unrest=0.05,
)

"""The stories that made-up archives tell."""

from netstrata.pipeline.core.times import between
from netstrata.pipeline.demo.story import DIRECT, Change, Outage, Story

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

# A country blocks Tor's relays, its users turn to bridges, and then obfs4 gives way to Snowflake.
# In the spring of 2024 every source was there to tell it: the broker counts polls by country
# since that January, and BridgeDB ran until that October.
BLOCK_OF_TOR = Story(
    months=("2024-04", "2024-05"),
    probed_days=tuple(between("2024-04-26", "2024-05-14")),
    changes=(
        Change("2024-04-29", days=99, factor=0.1, country="ir", transport=DIRECT),
        Change("2024-04-29", days=99, factor=4, country="ir", transport="obfs4"),
        Change("2024-05-11", days=99, factor=0.02, country="ir", transport="obfs4"),
        Change("2024-05-11", days=99, factor=3.5, country="ir", transport="snowflake"),
        Change("2024-05-04", days=5, factor=0.1, country="cn", transport="snowflake"),
    ),
    outages=(
        Outage("2024-04-06", days=3, instances="flakey2 "),
        Outage("2024-05-22", days=3, instances=_SECOND_SNOWFLAKE_BRIDGE),
    ),
    unrest=0.04,
    crowd=60,
)

"""What the series of Tor's sources have in common."""

from datetime import date

from netstrata.pipeline.analysis.series.columns import Change, Column

LICENCE = "CC0 1.0, from the Tor Project"

COUNTRY = Column("country", "A two-letter code, or ?? where it is not known.")
COUNTRY_OR_TOTAL = Column("country", f"{COUNTRY.description} An empty one is the total.")
TRANSPORT = Column(
    "transport", "How clients disguise the connection. <OR> is not at all, and <??> is not known."
)
USERS = Column("users", "Users at one time, on average over the day.", "integer", "users")
FRAC = Column("frac", "The share of the network whose reports it rests on.", "integer", "percent")
STATUS_HOURS = Column(
    "status_hours",
    "The hours for which it is known what was running. Under 24, the estimate is too low.",
    "integer",
    "hours",
)

REQUEST_CHANGES = (
    Change(
        date(2026, 1, 28),
        "Bridges and relays that run tor 0.4.8.22 or later count only the directory requests "
        "whose download finished.",
    ),
)

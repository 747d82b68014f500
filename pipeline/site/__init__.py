"""A static website beside a store's dumps: the report, the series, a feed and their description."""

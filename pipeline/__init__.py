"""The logic of netstrata, as plain Python. The `tasks` package runs it under Luigi."""

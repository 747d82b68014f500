"""Daily dumps out of any growing SQLite database."""

"""SQLite databases, whatever they hold: dump, restore, verify and merge."""

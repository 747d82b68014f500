"""Drops and rises in the daily series."""

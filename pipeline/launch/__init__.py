"""Backfills on rented machines, each of which runs a share of a range and then ends itself."""

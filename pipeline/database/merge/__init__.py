"""Combining databases so that the order does not matter."""

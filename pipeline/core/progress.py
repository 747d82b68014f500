"""How long work reports on itself: by calling a function with the fraction done."""

from collections.abc import Callable

Progress = Callable[[float], None]


def silent(_fraction: float) -> None:
    """For work that nobody watches."""


def within(progress: Progress, start: float, end: float) -> Progress:
    """The progress of a part that covers `start` to `end` of the whole."""
    return lambda fraction: progress(start + fraction * (end - start))

"""How long work tells its caller how far it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the parts that are done, and the parts in all."""


def quiet(stage: str, done: int, total: int) -> None:
    """Report nothing."""

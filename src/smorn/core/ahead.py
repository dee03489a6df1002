"""Stages of work that run side by side."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import TypeVar

_Piece = TypeVar("_Piece")


def ahead(pieces: Iterator[_Piece]) -> Iterator[_Piece]:
    """The next piece is made, in a thread, while this one is used."""
    make = partial(copy_context().run, lambda: next(pieces, None))
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(make)
        while (piece := coming.result()) is not None:
            coming = maker.submit(make)
            yield piece

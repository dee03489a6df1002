"""Stretches of flagged rows, with short breaks bridged, however the rows arrive."""

from collections.abc import Iterable, Iterator

import numpy as np
from msgspec import Struct

from smorn.core.arrays import Flags, Integers

BRIDGE = 12
"""A spell is over after more than so many unflagged rows."""


class Spell(Struct, eq=False, forbid_unknown_fields=True):
    """Rows count those in service from the monitor's first, and moments are as in the samples."""

    column: int
    first: int
    last: int
    start: int = 0
    detected: int = 0
    last_moment: int = 0
    event_id: str = ""
    size: float | None = None
    involvement: dict[int, float] = {}
    """By signal, the most that it has shown of this."""
    is_over: bool = False


class Spells:
    def __init__(self, ongoing: Iterable[Spell] = ()) -> None:
        self.open = {spell.column: spell for spell in ongoing}

    def take(self, flags: Flags, first_row: int) -> Iterator[tuple[Spell, Integers]]:
        """The spells that these rows (x columns) began, went on with or ended, each with the indices of its rows."""
        nothing = np.empty(0, int)
        for column in np.flatnonzero(flags.any(axis=0)).tolist():
            flagged = np.flatnonzero(flags[:, column])
            for rows in np.split(flagged, np.flatnonzero(np.diff(flagged) > BRIDGE + 1) + 1):
                spell, first = self.open.get(column), first_row + int(rows[0])
                if spell is None or first > spell.last + BRIDGE + 1:
                    if spell is not None:
                        spell.is_over = True
                        yield spell, nothing
                    spell = self.open[column] = Spell(column, first, first)
                spell.last = first_row + int(rows[-1])
                yield spell, rows
        for spell in [each for each in self.open.values() if first_row + len(flags) > each.last + BRIDGE + 1]:
            spell.is_over = True
            del self.open[spell.column]
            yield spell, nothing

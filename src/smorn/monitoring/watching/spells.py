"""Stretches of flagged rows, with short breaks bridged, however the rows arrive."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from smorn.core.arrays import Flags
from smorn.monitoring.watching.findings import Finding


@dataclass(eq=False)
class Spell(Finding):
    """Rows count from the monitor's first."""

    column: int
    first: int
    last: int
    is_over: bool = False


class Spells:
    def __init__(self, bridge: int, ongoing: Iterable[Spell] = ()) -> None:
        """A spell is over after more than ``bridge`` unflagged rows."""
        self._bridge = bridge
        self.open = {spell.column: spell for spell in ongoing}

    def take(self, flags: Flags, first_row: int) -> list[Spell]:
        """The spells that these rows (x columns) began, went on with or ended."""
        changed: dict[Spell, None] = {}
        for column in np.flatnonzero(flags.any(axis=0)).tolist():
            rows = first_row + np.flatnonzero(flags[:, column])
            breaks = np.flatnonzero(np.diff(rows) > self._bridge + 1)
            for first, last in zip(
                rows[np.append(0, breaks + 1)].tolist(), rows[np.append(breaks, -1)].tolist(), strict=True
            ):
                spell = self.open.get(column)
                if spell is None or first > spell.last + self._bridge + 1:
                    if spell is not None:
                        spell.is_over, changed[spell] = True, None
                    spell = self.open[column] = Spell(column, first, last)
                spell.last, changed[spell] = last, None
        for spell in [each for each in self.open.values() if first_row + len(flags) > each.last + self._bridge + 1]:
            spell.is_over, changed[spell] = True, None
            del self.open[spell.column]
        return list(changed)

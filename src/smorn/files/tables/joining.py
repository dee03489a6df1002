"""One signal from its parts. Its values are made when they are asked for, so that one signal at a time is in memory."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from smorn.core.arrays import Flags, Floats, Integers
from smorn.core.errors import InputError
from smorn.core.states import state_labels
from smorn.files.tables.parts import MOST_WORDS, Part


class Joined:
    def __init__(self, parts: Sequence[Part]) -> None:
        self._parts, self.rows = parts, sum(part.rows for part in parts)
        self.unit = next(filter(None, (part.unit for part in parts)), "")
        self.clock = tuple(part.times for part in parts)
        counts = Counter[str]()
        for part in parts:
            counts.update(part.words)
        words = dict(sorted(counts.items(), key=lambda item: item[::-1], reverse=True)[:MOST_WORDS])
        labels, has_numbers = state_labels(words), any(part.numbers for part in parts)
        is_state = not has_numbers and sum(words[label] for label in labels) >= max(2 * len(labels), self.rows / 100)
        self.labels = labels if is_state else ()
        self.words = {word: count for word, count in words.items() if word not in self.labels}
        self.is_blank = not has_numbers and not self.labels

    def times(self) -> Integers:
        return np.concatenate([times() for times in self.clock if times])

    def values(self) -> Floats:
        values = self._parts[0].values() if len(self._parts) == 1 else np.concatenate([p.values() for p in self._parts])
        for part, rows, words in self._texts() if self.labels else ():
            codes = np.array([self.labels.index(word) if word in self.labels else np.nan for word in [*part.words, ""]])
            values[rows] = codes[words]
        return values

    def sampled(self, values: Floats) -> Flags:
        """Where there is a cell, good or bad."""
        sampled = ~np.isnan(values)
        for _, rows, _ in self._texts():
            sampled[rows] = True
        return sampled

    def is_dense(self) -> bool:
        """A column that is mostly empty between its first and last cell is sampled less often, not missing."""
        if sum(part.numbers + sum(part.words.values()) for part in self._parts) > 2 * self.rows / 3:
            return True
        rows = np.flatnonzero(self.sampled(self.values()))
        return len(rows) < 3 or bool(np.sum(np.diff(rows) > 1) < len(rows) / 2)

    def _texts(self) -> Iterator[tuple[Part, Integers, Integers]]:
        first = 0
        for part in self._parts:
            if part.texts:
                rows, words = part.texts()
                yield part, first + rows, words
            first += part.rows


def by_name(files: Sequence[Sequence[Part]], source: str) -> dict[str, Joined]:
    named: dict[str, list[Part]] = {}
    for file in files:
        seen = set()
        for part in file:
            if part.name in seen:
                raise InputError(f"{source} has two columns named {part.name!r}. Give each a name of its own.")
            seen.add(part.name)
            named.setdefault(part.name, []).append(part)
    for name, parts in named.items():
        if len(units := {part.unit for part in parts} - {""}) > 1:
            raise InputError(f"The files give {name} in different units: {' and '.join(sorted(units))}.")
    return {name: Joined(parts) for name, parts in named.items()}

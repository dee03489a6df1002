"""Conditions such as ``power < 5 or pump == 0``, which say when the plant is out of service."""

import operator
import re
from dataclasses import dataclass

import numpy as np

from smorn.core.arrays import Flags
from smorn.core.errors import InputError
from smorn.core.record import Record

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARISONS |= {"=": operator.eq, "==": operator.eq, "!=": operator.ne}
_TERM = re.compile(
    r"\s*(.+?)\s*(<=|>=|==|!=|<|>|=)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?:\s+(and|or)\s|\s*$)"
)


@dataclass(frozen=True)
class Rule:
    """True where all the comparisons of any one alternative are."""

    alternatives: tuple[tuple[tuple[str, str, float], ...], ...]

    @classmethod
    def parse(cls, text: str) -> "Rule":
        alternatives: list[list[tuple[str, str, float]]] = [[]]
        position, joiner = 0, "and"
        while joiner:
            if not (term := _TERM.match(text, position)):
                raise InputError(
                    f"Cannot read the rule {text!r}. Compare signals with numbers, as in: power < 5 or pump == 0"
                )
            alternatives[-1].append((term[1].strip("'\"`"), term[2], float(term[3])))
            position, joiner = term.end(), term[4]
            if joiner == "or":
                alternatives.append([])
        return cls(tuple(map(tuple, alternatives)))

    def holds(self, record: Record) -> Flags:
        """A comparison with a missing reading is false."""
        result = np.zeros(len(record), bool)
        for terms in self.alternatives:
            met = np.ones(len(record), bool)
            for name, comparison, number in terms:
                values = record.values[:, record.column(name)]
                met &= _COMPARISONS[comparison](values, number) & ~np.isnan(values)
            result |= met
        return result

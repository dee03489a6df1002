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
_TERM = re.compile(r"\s*(.+?)\s*(<=|>=|==|!=|<|>|=)\s*(\S.*?)(?:\s+(and|or)\s|\s*$)")


@dataclass(frozen=True)
class Rule:
    """True where all the comparisons of any one alternative are."""

    alternatives: tuple[tuple[tuple[str, str, str], ...], ...]

    @classmethod
    def parse(cls, text: str) -> "Rule":
        alternatives: list[list[tuple[str, str, str]]] = [[]]
        position, joiner = 0, "and"
        while joiner:
            if not (term := _TERM.match(text, position)):
                raise InputError(
                    f"Cannot read the rule {text!r}. Compare signals with numbers, as in: power < 5 or pump == 0"
                )
            alternatives[-1].append((term[1].strip("'\"`"), term[2], term[3].strip("'\"")))
            position, joiner = term.end(), term[4]
            if joiner == "or":
                alternatives.append([])
        return cls(tuple(map(tuple, alternatives)))

    def holds(self, record: Record) -> Flags:
        """A comparison with a missing reading is false."""
        result = np.zeros(len(record), bool)
        for terms in self.alternatives:
            met = np.ones(len(record), bool)
            for name, comparison, wanted in terms:
                values = record.values[:, record.column(name)]
                met &= _COMPARISONS[comparison](values, _value(record, name, wanted)) & ~np.isnan(values)
            result |= met
        return result


def _value(record: Record, name: str, text: str) -> float:
    if labels := [label.casefold() for label in record.states.get(name, ())]:
        return labels.index(text.casefold()) if text.casefold() in labels else -1  # not every file has every state
    try:
        return float(text)
    except ValueError:
        raise InputError(f"The rule compares {name} with {text!r}, which is no number.") from None

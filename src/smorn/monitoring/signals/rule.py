"""Conditions such as ``power < 5 or pump == 0``, which say when the plant is out of service."""

import operator
import re
from dataclasses import dataclass

import numpy as np

from smorn.core.arrays import Flags
from smorn.core.errors import InputError
from smorn.core.record import Record
from smorn.core.sentinels import SENTINELS

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARISONS |= {"=": operator.eq, "==": operator.eq, "!=": operator.ne}
_CODES = SENTINELS[(SENTINELS < 0) | (SENTINELS > 9000)]  # a value near 999 may well be a reading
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

    @property
    def names(self) -> set[str]:
        return {name for terms in self.alternatives for name, _, _ in terms}

    def holds(self, record: Record) -> Flags:
        """A comparison with a missing reading is false, and so is one with a logger's code such as -9999."""
        result = np.zeros(len(record), bool)
        for terms in self.alternatives:
            met = np.ones(len(record), bool)
            for name, comparison, wanted in terms:
                met &= _compare(record, name, comparison, wanted)
            result |= met
        return result


def _compare(record: Record, name: str, comparison: str, wanted: str) -> Flags | bool:
    if name in record.blank:
        return False
    values = record.values[:, record.column(name)]
    labels = [label.casefold() for label in record.states.get(name, ())]
    if wanted.casefold() in labels:
        value = float(labels.index(wanted.casefold()))
    else:
        try:
            value = float(wanted)
        except ValueError:
            if not labels and not np.isnan(values).all():
                raise InputError(f"The rule compares {name} with {wanted!r}, which is no number.") from None
            value = -1  # not every file has every state
        else:
            if labels:  # a numeric signal that gave nothing but text
                return False
    is_code = np.isin(values, _CODES) & (values != value)
    return _COMPARISONS[comparison](values, value) & ~np.isnan(values) & ~is_code

"""Signals whose values are names, such as Running and Stopped."""

import re
from collections.abc import Iterable

_MOST_STATES = 12
_FAILURE = re.compile(
    r"(?i)bad|time.?out|err|fail|invalid|n/a|\b(?:nan?|null|none|inf)\b|no (?:data|result|sample|value)|"
    r"out.?(?:of.?)?range|configure|pt created|scan off|not connect|quality|resize|^[#?*-]"
)


def state_labels(words: Iterable[str]) -> tuple[str, ...]:
    """Those of a column's words that are no historian's word for a failed reading, or none if they are too many."""
    labels = sorted(word for word in set(words) if word and not _FAILURE.search(word))
    return tuple(labels) if len(labels) <= _MOST_STATES else ()

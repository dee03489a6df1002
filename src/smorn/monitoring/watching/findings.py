"""What a case and a spell have in common: the journal's notes on them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from smorn.monitoring.events import Event, Moment, stored_event


@dataclass(eq=False, kw_only=True)
class Finding:
    event: Event | None = None
    """As it was last reported."""
    dates: dict[int, Moment] = field(default_factory=dict)
    """The moments of its rows, which may lie further back than the journal's memory."""

    @classmethod
    def recalled(cls, fields: Mapping[str, Any]) -> Self:
        return cls(**{**fields, "event": fields["event"] and stored_event(fields["event"])})

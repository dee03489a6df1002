"""The events, with what people and the webhook have done about them."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from smorn.core.errors import InputError
from smorn.files.formats import state_2
from smorn.live.store import Store, packed, unpacked
from smorn.monitoring.events import Event, as_number

_LONGEST_WAIT_MS = 300_000


class NotFoundError(InputError):
    """There is no such event, mute or signal."""


class Comment(NamedTuple):
    time: int
    author: str
    text: str


class Mute(NamedTuple):
    id: int
    signal: str | None
    """None for the whole plant."""
    start: int
    end: int
    reason: str

    def covers(self, event: Event, plant_ms: int) -> bool:
        """A finding that outlasts the planned work is muted no longer."""
        if event.end is None:
            is_within = self.start <= plant_ms < self.end
        else:
            is_within = (
                self.start <= as_number(event.end) and max(as_number(event.end), as_number(event.detected)) < self.end
            )
        return is_within and self.signal in (None, event.signal)


class Entry(NamedTuple):
    event: Event
    acknowledged: int | None
    comments: list[Comment]
    muted: bool


class Logbook:
    def __init__(self, store: Store, announces: bool) -> None:
        """``announces`` says whether there is a webhook."""
        self._run, self._announces = store.database.execute, announces

    def record(self, events: Iterable[Event], plant_ms: int) -> None:
        """Add events, or replace their earlier versions. A new one is due at the webhook unless it is muted."""
        mutes = self.mutes()
        for event in events:
            muted = any(mute.covers(event, plant_ms) for mute in mutes)
            self._run(
                "INSERT INTO events (id, event, ended, withheld, due) VALUES (?, ?, ?, ?, ?) "
                "ON CONFLICT (id) DO UPDATE SET event = excluded.event, ended = excluded.ended",
                [
                    event.id,
                    packed(event),
                    None if event.end is None else as_number(event.end),
                    muted,
                    0 if self._announces and not muted else None,
                ],
            )

    def release(self, plant_ms: int, stands: Callable[[Event], bool]) -> None:
        """Announce what was muted, if it still stands now that the mute is over."""
        for entry in self._entries("ended IS NULL AND withheld", [], plant_ms):
            if not entry.muted and stands(entry.event):
                due = 0 if self._announces else None
                self._run("UPDATE events SET withheld = 0, due = ? WHERE id = ?", [due, entry.event.id])

    def entries(self, plant_ms: int, most_ended: int = -1) -> list[Entry]:
        """In the order of their detection: all the open ones, and those that were detected last of the rest."""
        ended = "SELECT number FROM events WHERE ended IS NOT NULL ORDER BY number DESC LIMIT ?"
        return self._entries(f"ended IS NULL OR number IN ({ended})", [most_ended], plant_ms)

    def ended_after(self, time_ms: int) -> list[Event]:
        """With the open ones."""
        found = self._run("SELECT event FROM events WHERE ended IS NULL OR ended >= ?", [time_ms])
        return [state_2.event(unpacked(event)) for (event,) in found]

    def entry(self, event_id: str, plant_ms: int) -> Entry:
        if not (found := self._entries("id = ?", [event_id], plant_ms)):
            raise NotFoundError(f"There is no event {event_id!r}.")
        return found[0]

    def _entries(self, condition: str, values: list[Any], plant_ms: int) -> list[Entry]:
        chosen, mutes, comments = f"FROM events WHERE {condition}", self.mutes(), defaultdict(list)
        for event_id, *comment in self._run(
            f"SELECT * FROM comments WHERE event IN (SELECT id {chosen}) ORDER BY rowid", values
        ):
            comments[event_id].append(Comment(*comment))
        found = self._run(f"SELECT event, acknowledged {chosen} ORDER BY number", values)
        events = ((state_2.event(unpacked(event)), acknowledged) for event, acknowledged in found)
        return [
            Entry(event, acknowledged, comments[event.id], any(mute.covers(event, plant_ms) for mute in mutes))
            for event, acknowledged in events
        ]

    def acknowledge(self, event_id: str, now_ms: int) -> None:
        self._run("UPDATE events SET acknowledged = coalesce(acknowledged, ?) WHERE id = ?", [now_ms, event_id])

    def comment(self, event_id: str, comment: Comment) -> None:
        self._run("INSERT INTO comments VALUES (?, ?, ?, ?)", [event_id, *comment])

    def mutes(self) -> list[Mute]:
        return [Mute(*row) for row in self._run("SELECT * FROM mutes ORDER BY id")]

    def mute(self, signal: str | None, start_ms: int, end_ms: int, reason: str) -> Mute:
        added = self._run("INSERT INTO mutes VALUES (NULL, ?, ?, ?, ?) RETURNING *", [signal, start_ms, end_ms, reason])
        return Mute(*added.fetchall()[0])

    def end_mute(self, mute_id: int, plant_ms: int) -> None:
        if not self._run("UPDATE mutes SET end = max(start, min(end, ?)) WHERE id = ?", [plant_ms, mute_id]).rowcount:
            raise NotFoundError(f"There is no mute {mute_id}.")

    def due(self, now_ms: int, plant_ms: int) -> list[Entry]:
        """The next event for the webhook, if any."""
        return self._entries(
            "number = (SELECT min(number) FROM events INDEXED BY events_due WHERE due <= ?)", [now_ms], plant_ms
        )

    def attempted(self, event_id: str, now_ms: int, *, delivered: bool) -> None:
        """Each failure doubles the wait, from a second."""
        due = "NULL" if delivered else f"{now_ms} + min(1000 << min(attempts, 20), {_LONGEST_WAIT_MS})"
        self._run(f"UPDATE events SET due = {due}, attempts = attempts + 1 WHERE id = ?", [event_id])

    def undelivered(self) -> int:
        return int(self._run("SELECT count(*) FROM events WHERE due IS NOT NULL").fetchone()[0])

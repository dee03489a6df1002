"""Events and mutes as the API and the webhook give them."""

import numpy as np

from smorn.live.logbook import Entry, Mute
from smorn.live.station import Station
from smorn.reports.monitoring.exports import event_fields, moment_field


def time_field(time_ms: int | None) -> object:
    return None if time_ms is None else moment_field(np.datetime64(time_ms, "ms"))


def entry_fields(entry: Entry, station: Station) -> dict[str, object]:
    comments = [each._asdict() | {"time": time_field(each.time)} for each in entry.comments]
    notes = {"acknowledged": time_field(entry.acknowledged), "comments": comments, "muted": entry.muted}
    return event_fields(entry.event) | notes | {"alarm": entry.event.is_alarm, "simulated": station.options.simulated}


def mute_fields(mute: Mute) -> dict[str, object]:
    return mute._asdict() | {"start": time_field(mute.start), "end": time_field(mute.end)}

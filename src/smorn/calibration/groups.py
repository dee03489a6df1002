"""Verdicts from a group of channels that measure the same thing."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from smorn.calibration.assessment import Assessment, Status, sentences
from smorn.calibration.averaging import average, parity_weights
from smorn.calibration.period import Period
from smorn.calibration.readings import Readings
from smorn.calibration.suspects import suspects
from smorn.calibration.verdict import judge, unjudged

Assessments = dict[str, Assessment]


def judge_group(label: str, group: Mapping[str, Readings], is_parity: bool, period: Period) -> Assessments:
    """Judge each channel against the members, which are the channels that are trusted for the whole period."""
    basis = f"the {'parity-space' if is_parity else 'simple'} average of the rest of {label}"

    def against(members: Sequence[str], names: Sequence[str]) -> Assessments:
        return _against([group[each] for each in members], [group[each] for each in names], is_parity, basis, period)

    members = [name for name, each in group.items() if not (each.failure or each.doubt)]
    if len(members) < 2:
        alone = {name: unjudged(group[name], basis, "No other channel of its group works.") for name in members}
        return against(members, [name for name in group if name not in members]) | alone
    found = against(members, members)
    while is_parity and len(members) > 2 and (worst := suspects(found.values())):
        members.remove(worst[0])
        found = against(members, members)
    found |= against(members, [name for name in group if name not in members])
    if is_parity and (reason := _disagreement(found, members)):
        return {name: unjudged(each, basis, reason) for name, each in group.items()}
    for name, each in found.items():
        singly = (against([other], [name])[name] for other in members if other != name)
        if is_parity and each.trend and not _is_own_trend(each.trend, singly):
            found[name] = replace(each, trend=None, reaches=(None, None))
    return found | _with_caveats(found, members, is_parity)


def _is_own_trend(trend: float, singly: Iterable[Assessment]) -> bool:
    """A partner's trend shows against the average too, but a channel's own shows against most partners singly."""
    return bool(np.mean([(each.trend or 0) * trend > 0 for each in singly]) > 0.5)


def _with_caveats(found: Assessments, members: Sequence[str], is_parity: bool) -> Assessments:
    """The members' verdicts, saying which channels were left out and what a pair cannot show."""
    left_out, noted = [name for name in found if name not in members], {}
    for name in members:
        each = found[name]
        if len(members) == 2 and (not left_out or suspects([each])):
            each = _of_a_pair(each, is_parity)
        noted[name] = replace(each, basis=f"{each.basis} (without {', '.join(left_out)})") if left_out else each
    return noted


def _against(
    members: Sequence[Readings], judged: Sequence[Readings], is_parity: bool, basis: str, period: Period
) -> Assessments:
    values = np.reshape([each.values for each in members], (len(members), len(period.days))).T
    accuracies = np.array([each.channel.accuracy for each in members])
    weights = parity_weights(values, accuracies, period.filter_rows) if is_parity else np.ones(values.shape)
    found = {}
    for readings in judged:
        others = np.array([each is not readings for each in members], bool)
        found[readings.channel.name] = judge(readings, average(values[:, others], weights[:, others]), basis, period)
    return found


def _disagreement(found: Assessments, members: Sequence[str]) -> str:
    """Why the members cannot stand for the true value, if they cannot."""
    first, second = (found[name] for name in members[:2])
    if len(members) == 2 and first.is_off and second.is_off and not _agree(first, second, first.bound.mean):
        apart = f"{' and '.join(members)} differ by {abs(first.bound.mean):.3g} {first.unit}".strip()
        return f"No two channels of its group agree, so nothing shows which is off: {apart}."
    rivals = [each for name, each in found.items() if name not in members and each.is_off]
    allies = [each for pair in combinations(rivals, 2) if _are_alike(*pair) for each in pair]
    if len({each.channel.name for each in allies}) >= len(members):
        return "Its group is split into parts that disagree, and none of them has a majority."
    return ""


def _agree(first: Assessment, second: Assessment, difference: float) -> bool:
    return abs(difference) <= first.channel.accuracy + second.channel.accuracy


def _are_alike(first: Assessment, second: Assessment) -> bool:
    return _agree(first, second, first.bound.mean - second.bound.mean)


def _of_a_pair(found: Assessment, is_parity: bool) -> Assessment:
    """Two channels can clear each other, but a difference or a trend between them could belong to either."""
    found = replace(found, remark=sentences(found.remark, "Two channels cannot show which of them is off."))
    if not is_parity:
        return found
    return replace(found, status=Status.NOT_ENOUGH_EVIDENCE if found.is_off else found.status, reaches=(None, None))

"""Task e in words."""

from smorn.benchmark.likeness import Kind, Likeness
from smorn.benchmark.redundancy import Candidate
from smorn.benchmark.study import Study
from smorn.benchmark.tasks import Results, SpanResults
from smorn.reports.document import Block, Heading, listed, number, percent, stretch
from smorn.reports.narrative import terms


def redundancy(results: Results) -> list[Block]:
    blocks: list[Block] = [Heading("Task e: redundant channels"), _rule(results.study)]
    said: set[tuple[str, bool]] = set()
    for part in results.a, results.b:
        blocks.append(Heading(f"With task {part.span.task}'s {part.span.train:,} training patterns"))
        for candidate in sorted(part.redundancy.candidates, key=_untaken):
            if (verdict := (candidate.channel.code, candidate.taken)) not in said:
                said.add(verdict)
                blocks.append(_candidate(results.study, candidate))
        blocks += _effects(results.study, part)
    return blocks


def _untaken(candidate: Candidate) -> bool:
    return not candidate.taken


def _rule(study: Study) -> str:
    if study.settings.redundant is not None:
        return "The redundant channels are those that the participant named."
    return (
        "Redundant channels were sought in the training patterns, among the channels that the other tasks do not use. "
        "Nearly everything in a plant correlates with power, so a channel is taken only if it gives the same reading "
        "as one in use, or is that reading in other units with nothing but noise between them."
    )


def _candidate(study: Study, candidate: Candidate) -> str:
    channel, likeness = candidate.channel, candidate.likenesses[0]
    name = f"Channel {channel.code}" + ("" if channel.name == f"channel_{channel.code}" else f", {channel.name},")
    twins = listed((each.twin.name for each in candidate.likenesses if each.kind is likeness.kind), 3)
    if not candidate.taken and candidate.departures:
        return (
            f"{name} is not taken, because it changes meaning. At times it gives the same reading as {twins}, "
            f"but not in {_when(study, candidate)}."
        )
    verdict = "is taken as named" if candidate.named else "is taken" if candidate.taken else "is not taken"
    text = f"{name} {verdict}: it {_relation(likeness, twins)}."
    if candidate.copies_target:
        text += " It counts as a copy of the target."
    if candidate.departures:
        text += (
            f" It stops agreeing in {_when(study, candidate)}: it has changed meaning there, or the plant has "
            "pulled the two apart."
        )
    return text


def _relation(likeness: Likeness, twins: str) -> str:
    within = f"{percent(likeness.scatter)} of its standard deviation"
    match likeness.kind:
        case Kind.SAME_READING:
            return f"gives the same reading as {twins}, with a scatter of {within}"
        case Kind.OTHER_UNITS:
            return f"is {likeness.twin.name} in other units (a factor of {number(likeness.gain)}), to within noise"
        case Kind.CORRELATED:
            why = "by more than noise" if likeness.more_than_noise else "and no change of units explains the line"
            return (
                f"only correlates with {twins} (r = {likeness.correlation:.4f}), leaving a scatter of {within}, {why}"
            )
    return "resembles no channel in use"


def _when(study: Study, candidate: Candidate) -> str:
    apart = {row for run in candidate.departures for row in run}
    names = [each.name for each in study.operations if len(apart.intersection(each.rows)) > len(each.rows) / 2]
    return listed(names) or f"patterns {listed(map(stretch, candidate.departures), 4)}"


def _effects(study: Study, part: SpanResults) -> list[str]:
    added, copies = part.redundancy.added, part.redundancy.target_copies
    if not added and not copies:
        return [f"No redundant channel was found or named, so task e repeats task {part.span.task}."]
    texts = [f"Added: {listed((signal.name for signal in added), 30) or 'none'}."]
    if not copies:
        texts[0] += " No input is a copy of the target."
    elif "single_no_copies" not in part.redundant:
        texts[0] += " Every input is a copy of the target, so there is no network without them."
    else:
        texts[0] += f" The network with no copies of the target leaves out {listed(signal.name for signal in copies)}."
    effects = [_effect(study, part, kind) for kind in part.redundant]
    return texts + [effect for effect in effects if effect]


def _effect(study: Study, part: SpanResults, kind: str) -> str:
    before, after = part.specified[kind.partition("_")[0]], part.redundant[kind]
    if after is before:
        return ""
    rows, where = before.inside & after.inside, "unseen patterns within both networks' ranges"
    if not rows.any():
        rows, where = before.trained & after.trained, "training patterns, as no unseen one is within range,"
    shared = len(study.signals)
    old, new = before.error(rows), after.error(rows, outputs=shared)
    subject = {
        "single": "Single-output network" + (", with copies of the target" if part.redundancy.target_copies else ""),
        "single_no_copies": "Single-output network, without copies of the target",
        "auto": "Autoassociative network",
    }[kind]
    verdict = terms.change(new, old, "helped", "hurt", "made no clear difference")
    if kind == "auto":
        verdict = terms.change(new, old, "helped recall", "hurt recall", "left recall as it was")
    text = (
        f"{subject}: {'redundancy' if part.redundancy.added else 'this'} {verdict}. On the {rows.sum():,} {where} "
        f"the error went from {terms.error(before, old)} to {terms.error(after, new)}."
    )
    if (later := before.unseen & after.unseen).any():
        old, new = before.error(later), after.error(later, outputs=shared)
        text += f" On all unseen patterns it went from {terms.error(before, old)} to {terms.error(after, new)}."
    if kind == "auto":
        old, new = before.hidden_shares.mean(), after.hidden_shares[:shared].mean()
        text += (
            f" The hidden share of a drift in the first {shared} signals went from {percent(old)} to {percent(new)}."
        )
    return text

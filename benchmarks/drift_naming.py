"""How small a drift smorn names at its defaults, beside classical detectors that are tuned with hindsight.

    python benchmarks/drift_naming.py DATA_FOLDER

Four stretches of 400 later rows each get a drift in one signal, of 1/32 to 2 standard deviations in octaves. It is
there from the first row in two of them, and ramps up over rows 100 to 200 in the other two. A trial is a hit if that
signal, and no other that the untouched rows did not give, is called faulty in most of the last 100 rows. Hit rates
summed over the octaves count how many halvings a method can name, so the ratio is 2 ** (smorn's sum - the best other).
Each classical detector gets its best setting, and the threshold that flags just 2% of the untouched later rows.

Size and interval are for biases of 1 standard deviation: how often the size is within 20%, and the interval holds it.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
from classical_detectors import FAMILIES, WINDOWS, Residuals, Table, detectors

import smorn
from smorn.core.arrays import Flags

LENGTH, JUDGED, LEAD = 400, 100, 600


@dataclass(frozen=True)
class Split:
    name: str
    train: pd.DataFrame
    later: pd.DataFrame
    scored: list[str]

    @property
    def columns(self) -> list[int]:
        return [list(self.train).index(name) for name in self.scored]

    def standard(self, rows: pd.DataFrame) -> Table:
        return ((rows - self.train.mean()) / self.train.std()).to_numpy()

    def physical(self, rows: Table) -> pd.DataFrame:
        return pd.DataFrame(rows * self.train.std().to_numpy() + self.train.mean().to_numpy(), columns=list(self.train))


def splits(folder: Path) -> Iterator[Split]:
    gas = {year: pd.read_csv(folder / f"gas_turbine/gt_{year}.csv") for year in (2011, 2012, 2013)}
    steady = ["AT", "GTEP", "TIT", "TAT", "TEY", "CDP"]  # the rest move with the weather and the upkeep
    winter, may = (pd.read_csv(folder / f"wind/{name}.csv", index_col=0).dropna() for name in ("train", "test"))
    measured = [name for name in may if not name.endswith("_Ba")]  # each turbine commands its own pitch
    short, long = (pd.DataFrame(np.loadtxt(folder / f"tep/{name}.dat")) for name in ("d00", "d00_te"))
    short, long = short.T.add_prefix("x"), long.add_prefix("x")
    yield Split("gas turbine 2011-12, 2013", pd.concat([gas[2011], gas[2012]]), gas[2013], steady)
    yield Split("wind Jan-Apr, May", winter, may, measured)
    yield Split("Tennessee Eastman (simulated)", short, long, list(short))
    yield Split("gas turbine 2011, 2012", gas[2011], gas[2012], steady)
    yield Split("gas turbine 2012-13, 2011", pd.concat([gas[2012], gas[2013]]), gas[2011], steady)
    yield Split("wind Jan-Feb, Mar", winter[:8000], winter[8000:12500], measured)
    yield Split("wind Mar, Apr", winter[8000:12500], winter[12500:], measured)
    yield Split("Tennessee Eastman, reversed (simulated)", long, short, list(short))
    run = smorn.simulate(45, shutdowns=9, seed=3).record
    reactor = pd.DataFrame(run.values, columns=run.names).filter(regex="_a$|(steam|feed)_flow|condenser|outlet$|stage")
    yield Split("reactor with shutdowns (simulated)", reactor[:4320], reactor[4320:], list(reactor))


def halvings(split: Split, faulty: Callable[[slice, Table], Flags]) -> float:
    """``faulty`` judges some of the later rows, with a standardised drift added to them."""
    later, columns, hits = split.standard(split.later), split.columns[:: len(split.scored) // 18 + 1], 0
    for number, start in enumerate(np.linspace(0, len(later) - LENGTH, 4, dtype=int)):
        ramped, sign = number % 2 == 1, 1 if number < 2 else -1
        rows = later[at := slice(max(start - LEAD, 0) if ramped else start, start + LENGTH)]
        shape = np.interp(np.arange(len(rows)) - len(rows) + LENGTH, [100, 200], [not ramped, 1])
        untouched = faulty(at, np.zeros_like(rows))[-JUDGED:].mean(axis=0) > 0.5
        for column, octave in product(columns, range(-5, 2)):
            drift = np.outer(shape, np.arange(rows.shape[1]) == column) * sign * 2.0**octave
            named = faulty(at, drift)[-JUDGED:].mean(axis=0) > 0.5
            hits += np.flatnonzero(named & ~untouched).tolist() == [column]
    return hits / (4 * len(columns))


def best_classical(split: Split, flagged: float = 0.02) -> tuple[float, str]:
    def over(evidence: Residuals, threshold: float, at: slice, drift: Table) -> Flags:
        return evidence((later[at] + drift)[-JUDGED - max(WINDOWS) :]) > threshold

    later, scores = split.standard(split.later), []
    for family in FAMILIES:
        for evidence in detectors(family, split.standard(split.train)):
            loudest = evidence(later)[:, split.columns].max(axis=1)
            scores.append((halvings(split, partial(over, evidence, np.quantile(loudest, 1 - flagged))), family))
    return max(scores)


def sizes(split: Split, model: smorn.Model) -> tuple[float, float]:
    near, held = [], []
    for start, name in product(np.linspace(0, len(split.later) - LENGTH, 4, dtype=int), split.scored):
        rows, size = split.later[start : start + LENGTH], split.train[name].std()
        events = model.check(rows.assign(**{name: rows[name] + size})).events
        if drifts := [each for each in events if (each.kind, each.signal, each.end) == ("drift", name, None)]:
            low, high = drifts[-1].size_interval or (0, 0)
            near.append(abs((drifts[-1].size or 0) / size - 1) < 0.2)
            held.append(low <= size <= high)
    return float(np.mean(near)), float(np.mean(held))


def row(split: Split) -> float:
    model = smorn.fit(split.train)
    result, (best, family) = model.check(split.later), best_classical(split)
    later = split.standard(split.later)
    ratio = 2 ** (halvings(split, lambda at, drift: model.check(split.physical(later[at] + drift)).faulty) - best)
    covered = ((result.lower <= result.measured) & (result.measured <= result.upper))[:, split.columns].mean()
    shares = result.faulty[:, split.columns].any(axis=1).mean(), result.alarm.mean(), covered
    cells = (*(f"{share:.1%}" for share in shares), *(f"{share:.0%}" for share in sizes(split, model)))
    print(f"| {split.name} | {family} | {ratio:.2f} | {' | '.join(cells)} |", flush=True)
    return float(ratio)


if __name__ == "__main__":
    print("| Learned, checked | Best other | Ratio | Flagged | In alarm | Coverage | Size | Interval |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    ratios = [row(split) for split in splits(Path(sys.argv[1]))]
    print(f"\nGeometric mean {geometric_mean(ratios[:3]):.2f} on the first three, {geometric_mean(ratios):.2f} on all.")

"""smorn at its defaults on faults that others have labelled.

    python benchmarks/known_faults.py DATA_FOLDER

Rows are scored one by one, with no credit for finding part of a fault.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import smorn
from smorn.reports.monitoring.sentences import sentence


def tennessee_eastman(folder: Path) -> None:
    """Learn from d00. Each of the 21 faults begins at row 161 of its run."""
    model = smorn.fit(np.loadtxt(folder / "d00.dat").T)
    healthy, *faults = (model.check(np.loadtxt(folder / f"d{number:02}_te.dat")).alarm for number in range(22))
    false = np.concatenate([healthy, *(alarm[:160] for alarm in faults)]).mean()
    print(f"Tennessee Eastman (simulated): {np.mean([alarm[160:] for alarm in faults]):.1%} found, {false:.1%} false")


def skab(folder: Path) -> None:
    """Learn from each run's first 400 rows, and pool the rest."""
    counts = np.zeros((2, 2))  # by label, then by alarm
    for path in folder.glob("*/*.csv"):
        run = smorn.read(path)
        signals, labels = run.values[:, : run.column("anomaly")], run.values[400:, run.column("anomaly")].astype(int)
        np.add.at(counts, (labels, smorn.fit(signals[:400]).check(signals[400:]).alarm.astype(int)), 1)
    (quiet, false), (missed, found) = counts
    print(f"SKAB: F1 {2 * found / (2 * found + false + missed):.3f}, {false / (false + quiet):.1%} false")


def batadal(folder: Path) -> None:
    """The competition's score is the mean of how early the attacks are found and of the balanced accuracy."""
    healthy, later = (
        pd.read_csv(folder / f"{name}.csv.gz", index_col=0, parse_dates=True) for name in ("healthy", "later")
    )
    alarm, attacks = smorn.fit(healthy).check(later).alarm, pd.read_csv(folder / "attacks.csv")
    during = [
        (later.index >= start) & (later.index <= end) for start, end in zip(attacks.start, attacks.end, strict=True)
    ]
    early = np.mean([np.logical_or.accumulate(alarm[rows]).mean() for rows in during])
    found, false = alarm[attacked := np.any(during, axis=0)].mean(), alarm[~attacked].mean()
    print(f"BATADAL (simulated): score {early / 2 + (found + 1 - false) / 4:.3f}, {found:.0%} found, {false:.1%} false")


def wind(folder: Path) -> None:
    result = smorn.fit(smorn.read(folder / "train.csv")).check(smorn.read(folder / "june.csv"))
    assert result.times is not None
    column, day = result.names.index("R80721_Ot"), np.datetime64("2014-06-08")
    event = next(each for each in result.events if each.signal == "R80721_Ot" and each.is_alarm and each.start >= day)
    impossible = result.faulty[result.measured[:, column] < -273, column]
    flagged = result.faulty[result.times.astype("M8[D]") == day].any(axis=0)
    blamed = [name for name, faulty in zip(result.names, flagged, strict=True) if faulty and name.endswith("_Ot")]
    print(
        f"Wind: {sentence(event)} Detected {event.detected}; {impossible.mean():.0%} of -273.2 flagged; blamed {blamed}"
    )


def petrobras(folder: Path) -> None:
    """Its makers mark a fault of tag100 on 2018-01-02, from 06:00 to 09:00."""
    record, split = smorn.read(folder / "real_process_data.csv"), np.datetime64("2018-01-01")
    assert record.times is not None
    later = replace(record, values=record.values[record.times >= split], times=record.times[record.times >= split])
    result = smorn.fit(record, periods=[("2017-12-24T12:00", split)]).check(later)
    own = " ".join(sentence(each) for each in result.events if each.signal == "tag100")
    others = sum(each.is_alarm and each.signal != "tag100" for each in result.events)
    print(f"Petrobras: {own} {others} other findings, and {result.alarm.mean():.0%} of the rows in alarm")


if __name__ == "__main__":
    data = Path(sys.argv[1])
    tennessee_eastman(data / "tep")
    skab(data / "skab")
    batadal(data / "batadal")
    wind(data / "wind")
    petrobras(data / "petrobras")

"""Each public Python call beside its fastest peer, or the bare work that it cannot avoid: python benchmarks/calls.py

The data are simulated plants at three sizes. Each figure is smorn's time over the other's, from the best of several
runs with imports and compiling done. Under 1, smorn is faster.
"""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
from aakr import AAKR
from safetensors.numpy import load_file, save_file
from sklearn.decomposition import PCA
from synthetic import SIZES, as_table, limits_for, plant

import smorn
from smorn.estimators.classical import fit_aakr, fit_pca
from smorn.files.output import write_folder
from smorn.reports.monitoring.exports import estimates_csv

Job = Callable[[], object]
Pair = tuple[str, str, Job, Job]


def seconds(job: Job) -> float:
    times = []
    while len(times) < 20 and sum(times) < 1:
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return min(times)


def durably(write: Callable[[Path], object], path: Path) -> None:
    write(path)
    with path.open("rb") as file:
        os.fsync(file.fileno())


def reading(record: smorn.Record, folder: Path) -> Iterator[Pair]:
    table = as_table(record)
    table.write_csv(csv := folder / "wide.csv", datetime_format="%F %T")
    table.write_parquet(parquet := folder / "wide.parquet")
    table.unpivot(index="time", variable_name="tag").write_csv(long := folder / "long.csv", datetime_format="%F %T")

    def arrays(frame: pl.DataFrame) -> object:
        return frame["time"].to_numpy(), frame.drop("time").to_numpy()

    def parsed(path: Path) -> pl.DataFrame:
        return pl.read_csv(path, try_parse_dates=True)

    yield "`read`, CSV", "Polars", lambda: smorn.read(csv), lambda: arrays(parsed(csv))
    yield (
        "`read`, long CSV",
        "Polars, pivot",
        lambda: smorn.read(long),
        lambda: arrays(parsed(long).pivot("tag", index="time")),
    )
    yield "`read`, Parquet", "Polars", lambda: smorn.read(parquet), lambda: arrays(pl.read_parquet(parquet))
    yield "`inspect`", "Polars, describe", lambda: smorn.inspect(record), table.describe


def writing(model: smorn.Model, later: smorn.Record, folder: Path) -> Iterator[Pair]:
    windows, path = list(model.monitor().checking(later).windows), folder / "plant.smorn"

    def ours() -> object:
        shutil.rmtree(folder / "out", ignore_errors=True)
        return write_folder(folder / "out", [("estimates.csv", estimates_csv(windows, False))])

    ours()
    table = pl.read_csv(folder / "out/estimates.csv", try_parse_dates=True)
    yield "writing `estimates.csv`", "Polars", ours, lambda: durably(table.write_csv, folder / "bare.csv")
    smorn.save(model, path)
    arrays = load_file(path)
    yield (
        "`save`",
        "safetensors",
        lambda: smorn.save(model, path),
        lambda: durably(lambda to: save_file(arrays, to), folder / "bare"),
    )
    yield "`load`", "safetensors", lambda: smorn.load(path), lambda: load_file(path)


def classical(history: smorn.Record, later: smorn.Record) -> Iterator[Pair]:
    mean, spread, rng = history.values.mean(axis=0), history.values.std(axis=0), np.random.default_rng(0)
    x, y = (np.ascontiguousarray((each.values - mean) / spread) for each in (history, later))
    floors, few = np.full(len(mean), 1e-6), later.take(slice(50_000))  # the peer needs 8 kB a row
    pca, aakr = fit_pca(x, floors, rng), fit_aakr(x, floors, rng)
    their_pca, their_aakr = PCA(round(np.trace(pca.projection))).fit(x), AAKR(n_jobs=1).fit(aakr.memory)

    def projected() -> object:
        return their_pca.inverse_transform(their_pca.transform(y))

    def regressed() -> object:
        return their_aakr.transform(y[: len(few)])

    yield "PCA, learning", "scikit-learn", lambda: fit_pca(x, floors, rng), lambda: PCA(0.95).fit(x)
    yield "PCA, estimating", "scikit-learn", lambda: pca.reconstruct(y), projected
    yield "AAKR, estimating", "aakr", lambda: aakr.reconstruct(y[: len(few)]), regressed
    by_pca, by_aakr = (smorn.fit(history, method=method) for method in ("pca", "aakr"))
    yield "`check` by AAKR, all of it", "aakr, estimates only", lambda: by_aakr.check(few), regressed
    yield "`check` by PCA, all of it", "scikit-learn, estimates only", lambda: by_pca.check(later), projected


def built_on_check(model: smorn.Model, history: smorn.Record, later: smorn.Record, folder: Path) -> Iterator[Pair]:
    (folder / "limits.toml").write_text(limits_for(later))
    limits, half = smorn.read_limits(folder / "limits.toml"), len(history) // 2
    older, period = smorn.fit(history.take(slice(half))), [(history.times[half], None)]
    yield (
        "`assess_calibration`",
        "`check`",
        lambda: smorn.assess_calibration(later, limits, model),
        lambda: model.check(later),
    )
    yield "`evaluate`", "`check`", lambda: smorn.evaluate(model, later), lambda: model.check(later)
    yield "`refit`", "`fit`", lambda: smorn.refit(older, history, period), lambda: smorn.fit(history)


def main(wanted: list[str]) -> None:
    cells: dict[tuple[str, str], list[str]] = {}
    for rows, signals in SIZES:
        history, later = plant(rows, signals, 5), plant(rows, signals, 6)
        model = smorn.fit(history)
        with tempfile.TemporaryDirectory(dir=".") as name:
            groups = {
                "reading": reading(later, Path(name)),
                "writing": writing(model, later, Path(name)),
                "classical": classical(history, later),
                "others": built_on_check(model, history, later, Path(name)),
            }
            for call, other, ours, theirs in (pair for key in wanted or groups for pair in groups[key]):
                own = seconds(ours)
                cells.setdefault((call, other), []).append(
                    f"{own / seconds(theirs):.2f} ({1000 * own:,.{int(own < 0.01)}f} ms)"
                )
    print("| Call | Beside |", *(f"{rows:,} x {signals} |" for rows, signals in SIZES), "\n|---|---|--:|--:|--:|")
    for (call, other), figures in cells.items():
        print(f"| {call} | {other} | {' | '.join(figures)} |")


if __name__ == "__main__":
    main(sys.argv[1:])

"""Reading a 1 GB CSV file of times and 32 signals, beside Polars alone.

    python benchmarks/reading_speed.py

Both give times and a table of floats. In the second file one cell in a thousand says "Bad Input", which Polars is told
to take as missing and smorn has to find out. Times are the best of three.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import polars as pl

import smorn

ROWS, SIGNALS = 3_200_000, 32


def write(path: Path, with_text: bool) -> None:
    rng = np.random.default_rng(0)
    columns = {f"TT-{number}": rng.normal(300, 20, ROWS).round(5) for number in range(SIGNALS)}
    table = pl.DataFrame({"time": np.datetime64("2020-01-01", "ms") + 60_000 * np.arange(ROWS), **columns})
    if with_text:
        table = table.with_columns(table[name].scatter(rng.choice(ROWS, ROWS // 1000), None) for name in columns)
    table.write_csv(path, datetime_format="%F %T", null_value="Bad Input")


def with_polars(path: Path) -> object:
    table = pl.read_csv(path, try_parse_dates=True, null_values="Bad Input")
    return table["time"].to_numpy(), table.drop("time").to_numpy()


def best(job: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        began = perf_counter()
        job()
        times.append(perf_counter() - began)
    return min(times)


if __name__ == "__main__":
    print("| File | MB | Polars, s | smorn, s | Ratio |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for label, text in ("numbers only", False), ("with text", True):
            write(file := Path(folder, "export.csv"), text)
            theirs, ours = best(partial(with_polars, file)), best(partial(smorn.read, file))
            print(f"| {label} | {file.stat().st_size / 1e6:.0f} | {theirs:.1f} | {ours:.1f} | {ours / theirs:.1f}x |")

"""The simulated rows behind the files in ``stored``. Changing them would make those files meaningless."""

import numpy as np
import pandas as pd


def line_rows():
    """For the five ``format_1_METHOD.smorn`` and ``format_1.sqlite``: y reads 0.3 high from row 100 to row 199."""
    x, noise = 0.5 + 0.4 * np.sin(np.arange(500) / 9), np.random.default_rng(0).normal(0, 0.003, (500, 3))
    rows = pd.DataFrame({"x": x, "y": 2 * x + 0.3 * (np.arange(500) // 100 == 1), "z": -x}) + noise
    return rows.set_axis(pd.date_range("2026-01-01", periods=500, freq="min"))


def plant_rows(count, seed):
    """A plant with a signal of every role. ``format_1_plant.smorn`` learned from 1,500 rows of seed 0."""
    row, noise = np.arange(count), np.random.default_rng(seed).standard_normal((11, count))
    load, air = 0.7 + 0.25 * np.sin(row / 11 + seed), 15 + 5 * np.sin(row / 37)
    columns = {
        "power": 500 * load + 1.5 * noise[0],
        "flow": 400 * load + 1.2 * noise[1],
        "pressure": 2 + 4 * load**2 + 0.02 * noise[2],
        "outlet_a": 290 + 30 * load + 0.1 * noise[3],
        "outlet_b": 290 + 30 * load + 0.1 * noise[4],
        "supply": air + 0.1 * noise[5],
        "return": air + 10 * load + 0.1 * noise[6],
        "cooler": air + 4 * load + 0.1 * noise[7],
        "air": air + 0.1 * noise[8],
        "hum": 3 + noise[9],
        "level": 60 + np.cumsum(0.02 + 0.1 * noise[10]),
        "fixed": np.ones(count),
        "pump": np.where(row % 400 < 200, "A", "B"),
    }
    return pd.DataFrame(columns, pd.date_range(f"2026-0{seed + 1}-01", periods=count, freq="10min"))


def troubled_rows():
    """``format_1_plant.sqlite`` was fed the first 600. Every fault that is open then lasts until row 699."""
    rows = plant_rows(900, 1)
    for name, start, stop, change in (
        ("pressure", 50, 51, lambda x: x + 2),
        ("outlet_b", 150, 250, lambda x: x - 2),
        ("outlet_a", 350, 700, lambda x: x + 1),
        ("flow", 450, 700, lambda x: 0 * x + x.iloc[0]),
        ("hum", 500, 700, lambda x: x * np.nan),
        ("fixed", 520, 700, lambda x: x + 1),
        ("pressure", 560, 590, lambda x: x + 1),
    ):
        rows.loc[rows.index[start:stop], name] = change(rows[name].iloc[start:stop])
    return rows

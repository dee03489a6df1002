"""Wall time and peak memory of whole commands, start-up and worker processes included. Linux only.

python benchmarks/commands.py [by_size] [others] [ten_years]
"""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from synthetic import SIZES, as_table, limits_for, plant

_READ = "import numpy, polars as pl; table = pl.read_csv('later.csv', try_parse_dates=True)"
BARE = {
    "Bare: Polars reads and describes": f"{_READ}; print(table.describe())",
    "Bare: Numba runs a loop, and Polars reads and writes as much as `check`": (
        f"import numba, os; numba.njit(lambda: 0)(); {_READ}; file = open('bare.csv', 'wb'); "
        "table.with_columns((pl.col(float) / n).name.suffix(str(n)) for n in (3, 7, 9)).write_csv(file); os.fsync(file)"
    ),
}


def resident_mb(pid: int) -> float:
    """Of a process and its descendants, with shared pages counted once."""
    with suppress(OSError, StopIteration):
        own = next(line for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines() if line[:4] == "Pss:")
        children = [int(n) for path in Path(f"/proc/{pid}/task").glob("*/children") for n in path.read_text().split()]
        return int(own.split()[1]) / 1000 + sum(map(resident_mb, children))
    return 0.0


def run(folder: Path, *arguments: object) -> tuple[float, float]:
    """Seconds and MB."""
    began, peak, quiet = time.perf_counter(), 0.0, {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, *map(str, arguments)], cwd=folder, **quiet) as process:
        while process.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.05)
            peak = max(peak, resident_mb(process.pid))
    if process.returncode:
        sys.exit(f"{arguments} failed")
    return time.perf_counter() - began, peak


def measure(folder: Path, *arguments: object) -> str:
    return "{:.1f} s, {:.0f} MB".format(*run(folder, "-m", "smorn", *arguments))


def by_size(folder: Path) -> None:
    """The best of three runs."""
    cells: dict[str, list[str]] = {}
    (folder / "fleet.toml").write_text(
        '[defaults]\nhistory = "history.csv"\ndata = "later.csv"\n[assets.a]\n[assets.b]\n'
    )
    for rows, signals in SIZES:
        history, later = plant(rows, signals, 7), plant(rows, signals, 8, "2016-01-01")
        as_table(history).write_csv(folder / "history.csv", datetime_format="%F %T")
        as_table(later).write_csv(folder / "later.csv", datetime_format="%F %T")
        (folder / "limits.toml").write_text(limits_for(later))
        commands = {
            "`inspect`": "inspect later.csv",
            "`fit`": "fit history.csv",
            "`check`": "check plant.smorn later.csv",
            "`evaluate`": "evaluate plant.smorn later.csv",
            "`calibration`": "calibration later.csv --limits limits.toml --model plant.smorn",
            "`refit`": "refit plant.smorn history.csv later.csv --add 2016-01-01..2016-01-02 --new-state",
            "`fleet`, 2 assets": "fleet fleet.toml",
            "`fleet`, unchanged": "fleet fleet.toml",
        }
        jobs = {label: ["-m", "smorn", *command.split()] for label, command in commands.items()}
        jobs |= {label: ["-c", script] for label, script in BARE.items()}
        rounds = []
        for _ in range(3):
            rounds.append({label: run(folder, *arguments) for label, arguments in jobs.items()})
            for name in "findings", "fleet":
                shutil.rmtree(folder / name)
        for label in jobs:
            cells.setdefault(label, []).append("{:.1f} s, {:.0f} MB".format(*min(each[label] for each in rounds)))
    print("| Command |", *(f"{rows:,} x {signals} |" for rows, signals in SIZES), "\n|---|--:|--:|--:|")
    for label, figures in cells.items():
        print(f"| {label} | {' | '.join(figures)} |", flush=True)


def others(folder: Path) -> None:
    twelve = "--target 1 --signals 1,3,12-10,22-20,14,16,17,18,27,28,39,41"
    for label, command in {
        "`--help`": "--help",
        "`demo`": "demo",
        "`selftest`": "selftest",
        "`benchmark`, 1,169 x 32": "benchmark",
        "`verify` of that": "verify submission",
        "`simulate`, 8 days": "simulate --days 8 --out run.csv",
        "`simulate`, 81 days": "simulate --days 81 --shutdowns 6 --out run.csv",
        "`benchmark` on that, 11,664 x 12": f"benchmark run.csv {twelve}",
    }.items():
        print(f"| {label} | {measure(folder, *command.split())} |", flush=True)


def ten_years(folder: Path) -> None:
    """This takes 25 GB of disk."""
    table = as_table(plant(5_256_000, 32, 9))
    table.write_csv(folder / "years.csv", datetime_format="%F %T")
    table.sample(fraction=1, shuffle=True, seed=0).write_parquet(folder / "shuffled.parquet")
    del table
    for label, command in {
        "`fit`, CSV": "fit years.csv",
        "`check`, CSV": "check plant.smorn years.csv --out sorted",
        "`check --no-estimates`, shuffled Parquet": "check plant.smorn shuffled.parquet --out shuffled --no-estimates",
    }.items():
        print(f"| {label} | {measure(folder, *command.split())} |", flush=True)
    print(
        "The same events:", len({(folder / name / "events.csv").read_bytes() for name in ("sorted", "shuffled")}) == 1
    )


if __name__ == "__main__":
    for part in sys.argv[1:] or ["by_size", "others", "ten_years"]:
        with tempfile.TemporaryDirectory(dir=".") as scratch:
            globals()[part](Path(scratch))

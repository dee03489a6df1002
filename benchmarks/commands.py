"""Wall time and peak memory of whole commands, start-up and worker processes included. Linux only.

python benchmarks/commands.py [DATA_FOLDER]
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

import smorn


def resident_mb(pid: int) -> float:
    """Of a process and its descendants, with shared pages counted once."""
    with suppress(OSError, StopIteration):
        own = next(line for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines() if line[:4] == "Pss:")
        children = [int(n) for path in Path(f"/proc/{pid}/task").glob("*/children") for n in path.read_text().split()]
        return int(own.split()[1]) / 1000 + sum(map(resident_mb, children))
    return 0.0


def measure(label: str, folder: str, *arguments: object) -> None:
    command = [sys.executable, "-m", "smorn", *map(str, arguments)]
    began, peak = time.perf_counter(), 0.0
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.05)
            peak = max(peak, resident_mb(process.pid))
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    print(f"| {label} | {time.perf_counter() - began:.1f} | {peak:.0f} |", flush=True)


def lengthen(source: Path, rows: int, target: Path) -> None:
    """The same days over and over, with fresh noise."""
    record = smorn.read(source)
    noise = np.median(np.abs(np.diff(record.values, axis=0)), axis=0)
    values = np.resize(record.values, (rows, len(noise))) + np.random.default_rng(0).normal(
        0, noise, (rows, len(noise))
    )
    times = np.datetime64("2000-01-01", "ms") + np.arange(rows) * np.timedelta64(10, "m")
    pl.DataFrame({"time": times, **dict(zip(record.names, values.T, strict=True))}).write_csv(target, float_precision=4)


def main(data: Path | None) -> None:
    print("| Command | Seconds | MB |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        measure("`--help`", folder, "--help")
        measure("`benchmark`, simulated reactor", folder, "benchmark")
        measure("`verify` of that", folder, "verify", "submission")
        measure("`simulate`, 81 days", folder, "simulate", "--days", 81, "--shutdowns", 6, "--out", "run.csv")
        twelve = "--target", 1, "--signals", "1,3,12-10,22-20,14,16,17,18,27,28,39,41"
        measure("`benchmark` on that, 11,664 x 12", folder, "benchmark", "run.csv", *twelve)
        measure("`demo`", folder, "demo")
        for days in 700, 7000:
            lengthen(Path(folder) / "demo/history.csv", 144 * days, Path(folder) / "long.csv")
            size = f"{144 * days:,} x 12"
            measure(f"`inspect`, simulated, {size}", folder, "inspect", "long.csv")
            measure(f"`fit`, simulated, {size}", folder, "fit", "long.csv", "--out", "long.smorn")
            measure(f"`check`, simulated, {size}", folder, "check", "long.smorn", "long.csv")
        if data:
            history, later = data / "wind/train.csv", data / "wind/test.csv"
            measure("`fit`, wind farm, four months", folder, "fit", history, "--out", "wind.smorn")
            measure("`check`, wind farm, one month", folder, "check", "wind.smorn", later)
            measure("`evaluate` on that", folder, "evaluate", "wind.smorn", later)
            gas, refinery = data / "gas_turbine/gt_2011.csv", data / "petrobras/real_process_data.csv"
            measure("`benchmark`, gas turbine, 7,411 x 11", folder, "benchmark", gas, "--target", "TEY")
            measure("`benchmark`, Petrobras, 3,169 x 92", folder, "benchmark", refinery, "--target", "tag100")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve() if sys.argv[1:] else None)

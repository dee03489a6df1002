"""The data that the benchmarks run on. docs/figures.md says where each set is published."""

from pathlib import Path

import smorn
from smorn.benchmark.builtin import CYCLE_SETTINGS
from smorn.benchmark.study import Study, plan


def studies(folder: Path | None) -> dict[str, Study]:
    """The simulated reactor, and whichever of the other sets are in ``folder``."""
    found = {"simulated reactor": plan(smorn.simulate_cycle(), CYCLE_SETTINGS)}
    for name, file, reader, target in (
        ("simulated PCTRAN runs", "smorn_layout/rows.dat", smorn.read_patterns, "1"),
        ("gas turbine 2011", "gas_turbine/gt_2011.csv", smorn.read, "TEY"),
        ("wind farm", "wind/test.csv", smorn.read, "R80711_P"),
    ):
        if folder and (folder / file).exists():
            found[name] = plan(reader(folder / file), smorn.Settings(target=target))
    return found

"""The benchmark's settings for the simulated reactor."""

from smorn.benchmark.settings import Operation, Settings
from smorn.benchmark.study import SIGNALS
from smorn.plant.cycle import OPERATIONS

CYCLE_SETTINGS = Settings(
    target=1,  # generator power: this project's choice, not the NEA's
    signals=SIGNALS,
    simulated=True,
    operations=tuple(Operation(each.patterns, each.name, each.step_minutes) for each in OPERATIONS),
)

"""``smorn simulate``."""

from pathlib import Path
from typing import TYPE_CHECKING

from smorn.core.errors import InputError

if TYPE_CHECKING:
    from smorn.plant.faults import Fault


def simulate(
    *,
    out: Path,
    days: float | None = None,
    step: float | None = None,
    shutdowns: int | None = None,
    fault: list[str] | None = None,
    seed: int = 0,
) -> None:
    """Write data from a simulated reactor: the benchmark's fuel cycle, or a longer run with faults.

    Args:
        out: The file to write. The fuel cycle is CSV if the name ends in .csv, and otherwise one pattern a line.
        days: Write a load-following run of all 44 signals, as CSV, with the truth about it.
        step: Minutes between a run's readings. 10 by default.
        shutdowns: How many days of the run have a shutdown and a start-up. None by default.
        fault: Such as "drift hot_leg_1_a start=5 size=1.5" or "steam_leak start=2 end=3 size=0.02", with start and
            end in days. May be repeated. Sensor faults: bias, drift, noisy, spike, frozen, missing. Process faults:
            generator_fouling, pump_wear, condenser_fouling, heater_loss, steam_leak.
        seed: The same seed gives the same data.
    """
    from smorn.cli.terminal import progress_display, say
    from smorn.files import simulated
    from smorn.plant import cycle, history

    if days is None and (fault or step is not None or shutdowns is not None):
        raise InputError("--fault, --step and --shutdowns are for a longer run. Give its length with --days.")
    if not out.name:
        raise InputError(f"--out must name a file, and {out} is a folder.")
    faults = [_fault(text) for text in fault or ()]
    simulated.check_paths(simulated.cycle_paths(out) if days is None else simulated.run_paths(out))
    with progress_display() as progress:
        progress("Simulating the reactor", 0, 1)
        if days is None:
            record = cycle.simulate_cycle(seed)
            paths = simulated.write_cycle(record, out)
        else:
            run = history.simulate(
                days, faults, step_minutes=10 if step is None else step, shutdowns=shutdowns or 0, seed=seed
            )
            record, paths = run.record, simulated.write_run(run, out)
    say(f"Wrote {len(record):,} SIMULATED rows of {len(record.names)} channels: {', '.join(map(str, paths))}")


def _fault(text: str) -> "Fault":
    from smorn.plant.faults import Fault

    words = text.replace(",", " ").split()
    names = [word for word in words if "=" not in word]
    try:
        amounts = {key: float(value) for key, value in (word.split("=") for word in words if "=" in word)}
    except ValueError:
        amounts = {"": 0.0}
    if len(names) not in (1, 2) or not amounts.keys() <= {"start", "end", "size"}:
        raise InputError(f"Cannot read the fault {text!r}. Write it as: KIND [SIGNAL] [start=DAY] [end=DAY] [size=N].")
    return Fault(names[0], "".join(names[1:]), **amounts)

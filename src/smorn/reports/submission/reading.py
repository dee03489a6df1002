"""Reading a submission's files back, as an evaluator would: by what their headers say and nothing else."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from smorn.core.arrays import Floats, Integers
from smorn.core.errors import InputError
from smorn.estimators.network import Network
from smorn.estimators.scaled import ScaledNetwork, Scaling
from smorn.files.text import read_text

_MOST_BYTES = 1_000_000_000


@dataclass(frozen=True)
class Weights:
    model: ScaledNetwork
    inputs: Integers
    """Columns of patterns.txt, as are ``outputs``."""
    outputs: Integers
    trained: int
    scaled_error: Floats
    physical_errors: Floats


def read_lines(path: Path) -> list[str]:
    return read_text(path, _MOST_BYTES).split("\n")


def read_table(path: Path) -> Floats:
    return _table(_without_comments(read_lines(path)))


def read_weights(path: Path, signals: int) -> Weights:
    lines, blocks = _without_comments(read_lines(path)), {}
    while lines:
        name, *sizes = lines[0].split()
        if len(sizes) != 2 or not all(size.isdecimal() for size in sizes):
            raise InputError(f"{lines[0].strip()[:40]!r} stands where a block should begin.")
        rows, columns = map(int, sizes)
        blocks[name], lines = _table(lines[1 : 1 + rows]), lines[1 + rows :]
        if blocks[name].shape != (rows, columns) or not np.isfinite(blocks[name]).all():
            raise InputError(f"block {name} does not hold {rows} x {columns} numbers.")
    _check_shapes(blocks)
    inputs, outputs = blocks["INPUTS"].T, blocks["OUTPUTS"].T
    if not np.isin(np.append(inputs[0], outputs[0]), range(1, signals + 1)).all():
        raise InputError("it names a signal that patterns.txt does not have.")
    network = Network(blocks["WI"], blocks["WTI"][0], blocks["WO"], blocks["WTO"][0], "sigmoid")
    model = ScaledNetwork(network, Scaling(*inputs[1:]), Scaling(*outputs[1:]))
    trained = int(blocks["TRAINED"].item())
    return Weights(model, inputs[0].astype(int), outputs[0].astype(int), trained, blocks["SSE"], blocks["SSE_PHYSICAL"])


def _check_shapes(blocks: dict[str, Floats]) -> None:
    inputs, hidden, outputs = (len(blocks.get(name, ())) for name in ("WI", "WO", "OUTPUTS"))
    shapes = {"WI": (inputs, hidden), "WTI": (1, hidden), "WO": (hidden, outputs), "WTO": (1, outputs)}
    shapes |= {"INPUTS": (inputs, 3), "OUTPUTS": (outputs, 3)}
    shapes |= {"TRAINED": (1, 1), "SSE": (1, 1), "SSE_PHYSICAL": (1, outputs)}
    for name, shape in shapes.items():
        if name not in blocks or blocks[name].shape != shape:
            raise InputError(f"block {name} is missing, or its size does not fit the others.")


def _without_comments(lines: list[str]) -> list[str]:
    return [text for line in lines if (text := line.partition("#")[0]).strip()]


def _table(lines: list[str]) -> Floats:
    if not lines:
        raise InputError("it holds no numbers.")
    try:
        return np.loadtxt(lines, ndmin=2)
    except ValueError as error:
        raise InputError(f"it is no table of numbers: {str(error).partition(';')[0]}") from None

"""The base of every stored structure, and the check of its arrays."""

from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar

import msgspec
import numpy as np

_Type = TypeVar("_Type")
Array = np.ndarray


class Stored(msgspec.Struct, forbid_unknown_fields=True):
    """A field that is unknown or missing is an error, and so is an array of another type or shape."""

    ARRAYS: ClassVar[Mapping[str, str]] = {}
    """By field, a NumPy type and the names of the axes, such as ``"f8 windows signals"``."""
    RECORDS: ClassVar[Mapping[str, str]] = {}
    """By field, the names of the fields of a table of records."""

    def __post_init__(self) -> None:
        for name, fields in self.RECORDS.items():
            if (found := getattr(self, name).dtype.names) != tuple(fields.split()):
                raise ValueError(f"{name} has the fields {found}")


def converted(plain: Any, kind: type[_Type]) -> _Type:
    """From dictionaries, lists and arrays."""

    def array(_: type, value: object) -> Array:
        if not isinstance(value, np.ndarray):
            raise TypeError(f"Expected an array, got {value!r}")
        return value

    return msgspec.convert(plain, kind, dec_hook=array)


def check_arrays(stored: Stored, lengths: dict[str, int] | None = None) -> None:
    """Axes of one name have one length throughout a structure and its parts. Compiled loops rely on that."""
    lengths = {} if lengths is None else lengths
    for name in stored.__struct_fields__:
        if isinstance(value := getattr(stored, name), Stored):
            check_arrays(value, lengths)
        elif name in stored.ARRAYS:
            kind, *axes = stored.ARRAYS[name].split()
            shape = tuple(lengths.setdefault(axis, length) for axis, length in zip(axes, value.shape, strict=False))
            if value.dtype != kind or value.shape != shape or value.ndim != len(axes):
                raise msgspec.ValidationError(f"{name} is {value.dtype} {value.shape}, not {stored.ARRAYS[name]}")

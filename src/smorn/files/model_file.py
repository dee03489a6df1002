"""Model files: safetensors, with the model's structure as JSON in the metadata. Opening one runs no code."""

import hashlib
import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as to_bytes

from smorn.core.errors import InputError
from smorn.core.version import VERSION
from smorn.files.formats import model_2
from smorn.files.output import check_file, write_file
from smorn.monitoring.model import Model

FORMAT = 2
_KEY = "smorn_model"
_Type = TypeVar("_Type")


class _Envelope(msgspec.Struct):
    """Every format has this, so it takes unknown fields: a newer file must get as far as its number."""

    format: int
    written_by: str = ""
    sha256: str = ""
    model: msgspec.Raw = msgspec.Raw(b"null")


def save(model: Model, path: str | PathLike[str]) -> None:
    """Write a model. An existing file is replaced only if it is a smorn model."""
    write_file(Path(path), as_bytes(model), _is_model)


def as_bytes(model: Model) -> bytes:
    arrays: dict[str, NDArray[Any]] = {}

    def put(array: Any) -> object:
        if isinstance(array, np.generic):
            return array.item()
        arrays[name := str(len(arrays))] = np.ascontiguousarray(array)
        return name

    structure = msgspec.json.encode(model, enc_hook=put)
    _decoded(structure, model_2.Model, arrays)  # a model that has outgrown the format must not be written as it
    envelope = _Envelope(FORMAT, VERSION, _digest(structure, arrays), msgspec.Raw(structure))
    return to_bytes(arrays, {_KEY: msgspec.json.encode(envelope).decode()})


def check_destination(path: Path) -> None:
    check_file(path, _is_model)


def load(path: str | PathLike[str]) -> Model:
    """Read a model that ``save`` wrote."""
    try:
        with Path(path).open("rb") as file:
            if not _is_model(file.read(4096)):
                raise InputError(f"{path} is no smorn model. 'smorn fit' makes one.")
        with safe_open(path, "numpy") as tensors:
            envelope = msgspec.json.decode(tensors.metadata()[_KEY], type=_Envelope)
            arrays = {name: tensors.get_tensor(name) for name in tensors.keys()}  # noqa: SIM118  it is no dict
        if envelope.format > FORMAT:
            raise InputError(
                f"{path} is in format {envelope.format}, from smorn {envelope.written_by}. This is smorn {VERSION}, "
                f"which reads formats up to {FORMAT}: upgrade it."
            )
        if _digest(bytes(envelope.model), arrays) == envelope.sha256:
            return _model(envelope, arrays)
        problem = "its checksum does not match"
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (SafetensorError, msgspec.MsgspecError, KeyError, TypeError) as error:
        problem = str(error)
    raise InputError(f"{path} is damaged ({problem}). Restore it from a copy, or fit it again.")


def _model(envelope: _Envelope, arrays: Mapping[str, NDArray[Any]]) -> Model:
    if envelope.format == 1:
        from smorn.files.formats import model_1  # it needs the fitting code, which a check does not otherwise load

        return model_1.migrated(_decoded(envelope.model, model_1.Model, arrays))
    _decoded(envelope.model, model_2.Model, arrays)
    return _decoded(envelope.model, Model, arrays)


def _decoded(structure: bytes | msgspec.Raw, kind: type[_Type], arrays: Mapping[str, NDArray[Any]]) -> _Type:
    return msgspec.json.decode(structure, type=kind, dec_hook=lambda _, name: arrays[name])


def _is_model(start: bytes) -> bool:
    return start[8:].startswith(b'{"__metadata__":{"%s"' % _KEY.encode())


def _digest(structure: bytes, arrays: Mapping[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256(structure)
    for name in sorted(arrays):
        digest.update(json.dumps([name, arrays[name].dtype.str, arrays[name].shape]).encode())
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()

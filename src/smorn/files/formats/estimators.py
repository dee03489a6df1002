"""The stored estimators. All but the mixture are the same in model formats 1 and 2."""

from typing import ClassVar

from smorn.files.formats.strict import Array, Stored


class Mixture(Stored, tag="mixture"):
    ARRAYS: ClassVar = {
        "means": "f8 signals components",
        "precisions": "f8 signals signals components",
        "log_weights": "f8 components",
    }
    means: Array
    precisions: Array
    log_weights: Array
    degrees: int


class Pca(Stored, tag="pca"):
    ARRAYS: ClassVar = {"variances": "f8 signals", "mean": "f8 signals", "projection": "f8 signals signals"}
    variances: Array
    mean: Array
    projection: Array


class Autoassociative(Stored, tag="autoassociative"):
    ARRAYS: ClassVar = {"variances": "f8 signals"}
    variances: Array
    weights: tuple[Array, Array, Array, Array]


class Aakr(Stored, tag="aakr"):
    ARRAYS: ClassVar = {"variances": "f8 signals", "memory": "f8 remembered signals"}
    variances: Array
    memory: Array
    width: float


class Mset(Stored, tag="mset"):
    ARRAYS: ClassVar = {"variances": "f8 signals", "memory": "f8 remembered signals"}
    variances: Array
    memory: Array
    coefficients: Array
    width: float


class NetworkBank(Stored):
    ARRAYS: ClassVar = {
        "inputs": "i8 signals inputs",
        "first": "f8 signals hidden inputs+1",
        "second": "f8 signals hidden+1",
    }
    inputs: Array
    first: Array
    second: Array

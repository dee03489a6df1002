"""The errors that smorn raises on purpose."""


class SmornError(Exception):
    """The root of smorn's errors. The message is written for the user and needs no traceback."""


class InputError(SmornError, ValueError):
    """A file, array or option that cannot be used. The message names the cause and the remedy."""


def check_seed(seed: int) -> int:
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    return seed

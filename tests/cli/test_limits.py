"""Past a stated limit, a command refuses and writes nothing."""

import pytest


def wide(columns):
    lines = [[f"s{column}" for column in range(columns)], *([str(row + 0.5)] * columns for row in range(3))]
    return "\n".join(map(",".join, lines))


def long(tags):
    return "Tag,Time,Value\n" + "".join(f"s{tag},2026-01-01 00:00,1.5\n" for tag in range(tags))


@pytest.mark.parametrize(
    ("command", "name", "make", "words"),
    [
        ("fit", "data.csv", lambda: wide(5001), "5,001 signals, and the limit is 5,000"),
        ("fit", "data.csv", lambda: wide(20_001), "20,000"),
        ("fit", "data.csv", lambda: long(20_001), "20,001 tags, and the limit is 20,000"),
        ("fleet", "fleet.toml", lambda: "#" * 2_000_000, "the limit for it is 1 MB"),
        ("fleet", "fleet.toml", lambda: "".join(f"[assets.a{n}]\n" for n in range(10_001)), "from 1 to 10,000"),
    ],
    ids=["signals", "columns", "tags", "bytes", "assets"],
)
def test_too_much_is_refused(run, tmp_path, command, name, make, words):
    (tmp_path / name).write_text(make())
    status, printed = run(command, tmp_path / name, "--out", tmp_path / "out")
    assert (status, words in printed, (tmp_path / "out").exists()) == (2, True, False), printed

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import smorn
from smorn.files.benchmark_data import read_benchmark_data
from smorn.files.patterns import parse_patterns
from smorn.files.tables.dialect import Dialect

VALUES = np.random.default_rng(0).normal(100, 200, (1169, 32)).round(3)
SPELLINGS = {
    "plain": lambda value: f" {value:10.3f}",
    "fortran": lambda value: f" {value:.6E}".replace("E", "D"),
    "no blank before a minus": lambda value: f"{value:13.6E}",
    "three-digit exponent": lambda value: f" {value:.6E}".replace("E+", "+0").replace("E-", "-0"),
    "commas": lambda value: f"{value},",
    "decimal commas": lambda value: f" {value:.3f}".replace(".", ","),
}
COUNTERS = {
    "none": lambda n: "",
    "step": lambda n: f"{n + 1} ",
    "own line": lambda n: f"{n + 1}\n",
    "words": lambda n: f"PATTERN {n + 1}\n",
    "minutes in each operation": lambda n: f"{n % 200 * (10 if n < 200 else 1)} ",
    "step and time": lambda n: f"{n} {60 * n} ",
    "clock": lambda n: f"1994-05-01 {n // 60:02}:{n % 60:02}:00 ",
}


def layout(values=VALUES, per_line=32, spelling="plain", counter="none", title=""):
    def pattern(n, row):
        cells = [SPELLINGS[spelling](value) for value in row]
        return COUNTERS[counter](n) + "".join(
            "".join(cells[i : i + per_line]) + "\n" for i in range(0, len(row), per_line)
        )

    return title + "".join(pattern(n, row) for n, row in enumerate(values.tolist()))


@settings(max_examples=25)
@given(
    st.sampled_from([1, 5, 6, 8, 16, 32]),
    st.sampled_from(list(SPELLINGS)),
    st.sampled_from(list(COUNTERS)),
    st.sampled_from(["", "SMORN 7 DATA, 1994\n\n", "DATA\n1169 32\n", " ".join(map(str, range(1, 33))) + "\n"]),
)
def test_any_layout_gives_the_same_numbers(per_line, spelling, counter, title):
    record = parse_patterns(layout(VALUES, per_line, spelling, counter, title), "nea.dat")
    np.testing.assert_array_equal(record.values, VALUES)


def test_one_stream_with_dos_line_ends_and_end_mark(tmp_path):
    stream = layout(VALUES.reshape(1, -1), per_line=5)
    (tmp_path / "NEA.DAT").write_bytes(stream.replace("\n", "\r\n").encode() + b"\x1a\0\0")
    np.testing.assert_array_equal(smorn.read_patterns(tmp_path / "NEA.DAT").values, VALUES)


def test_a_csv_file_without_a_header_is_taken_as_patterns(tmp_path):
    (tmp_path / "nea.csv").write_text(layout(spelling="commas"))
    np.testing.assert_array_equal(read_benchmark_data(tmp_path / "nea.csv", Dialect()).values, VALUES)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "", "is empty"),
        (lambda: "no\nnumbers\n", "no line of numbers"),
        (lambda: layout(VALUES[:1000]), r"32,000 numbers on 1,000 lines \(1,000 with 32\).*37,408"),
        (lambda: layout(VALUES[:1000], 5, title="NEURAL NETWORK BENCHMARK DATA FILE\n"), "32,000 numbers"),
        (lambda: layout()[:-50], "Line 1169 alone has 28"),
        (lambda: layout().replace(f"{VALUES[9, 4]:.3f}", "*******", 1), r"Line 10 .* '\*+' is not a number"),
        (lambda: layout(np.hstack([VALUES, VALUES[:, :1]]), 33), "33 numbers, not 32"),
        (lambda: layout(VALUES.T, 1169), "32 with 1169"),
        (lambda: layout(counter="step").rsplit("\n", 40)[0], "1,130 lines"),
    ],
)
def test_what_does_not_add_up_gets_the_counts(tmp_path, make, message):
    (tmp_path / "nea.dat").write_text(make())
    with pytest.raises(smorn.InputError, match=message):
        read_benchmark_data(tmp_path / "nea.dat", Dialect())

from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import smorn


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "data.csv"

    def read(text, encoding="utf-8", **options):
        path.write_bytes(text.encode(encoding))
        return smorn.read(path, **options)

    return read


@given(
    st.lists(st.tuples(*[st.integers(-(10**8), 10**8)] * 2), min_size=3, max_size=8),
    st.sampled_from(
        [(",", ".", ""), (",", ".", ","), (";", ",", ""), (";", ",", "."), ("\t", ",", " "), (";", ".", "'")]
    ),
    st.sampled_from(
        ["%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M", "%m/%d/%y %I:%M:%S %p", "%d-%b-%Y %H:%M:%S.000", "%a %d %B %Y %H:%M"]
    ),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["", "Unit 1\nExported 14 March 2026\n\n"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.booleans(),
)
def test_any_dialect_gives_the_same_record(read, cents, marks, spelling, encoding, title, end, newest_first):
    separator, decimal, group = marks
    values = np.array(cents) / 100
    times = [datetime(2026, 3, 12, 23, 50) + timedelta(minutes=10 * row) for row in range(len(values))]

    def cell(value):
        text = f"{value:,.2f}".translate(str.maketrans({",": group, ".": decimal}))
        return f'"{text}"' if separator in text else text

    rows = [separator.join([time.strftime(spelling), *map(cell, row)]) for time, row in zip(times, values, strict=True)]
    lines = [separator.join(["Time", "TT-1 [°C]", "Drück (bar)"]), *(rows[::-1] if newest_first else rows)]
    record = read((title + "\n".join(lines) + "\n").replace("\n", end), encoding)
    assert (record.names, record.units) == (("TT-1", "Drück"), ("°C", "bar"))
    np.testing.assert_array_equal(record.values, values)
    assert record.times.tolist() == times


@given(st.text('ab1.,;"\n -:e\t', max_size=60))
def test_any_text_is_read_or_refused(read, text):
    try:
        record = read(text)
    except smorn.InputError:
        return
    assert record.values.shape[1] == len(record.names) == len(record.units) > 0


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1.5,2\n3,4\n5,6\n",
        ",a,b\n0,1.5,2\n1,3,4\n2,5,6\n",
        "a,b\nMW,°C\n1.5,2\n\n3,4\na,b\n5,6\nTotal,12\n",
        "a , b ,\n 1.5 , 2 ,\n3,4,\n5,6,\nEnd of report\n",
        "  a   b\n1.5   2\n  3   4\n  5   6\n",
        'a,b,remark\n1.5,2,"two\nlines"\n3,4,\n5,6,"x, y"\n',
        "a,b\n1.5,2\n3,4\n5,6\n7",
    ],
)
def test_what_is_not_data_is_passed_over(read, text):
    record = read(text)
    assert (record.names, record.values.tolist(), record.times) == (("a", "b"), [[1.5, 2], [3, 4], [5, 6]], None)


def test_text_is_missing_and_counted(read):
    record = read("a,b\nBad Input,1\n2,inf\nBad Input,3\n4,5\n1.#QNAN,6\n")
    np.testing.assert_array_equal(np.isnan(record.values).sum(axis=0), [3, 1])
    assert "'Bad Input' 2 times, '1.#QNAN' once" in record.notes[0]


@pytest.mark.parametrize(
    "times",
    [
        ("2026-03-29T01:50:00+01:00", "2026-03-29T03:00:00+02:00"),
        ("1774745400", "1774746000"),
        ("1774745400000", "1774746000000"),
        ("46110.0347222222", "46110.0416666667"),
        ("29. März 2026 00:50", "29. März 2026 01:00"),
    ],
)
def test_offsets_epochs_and_day_numbers(read, times):
    record = read(f"time,a\n{times[0]},1\n{times[1]},2\n")
    assert record.times.tolist() == [datetime(2026, 3, 29, 0, 50), datetime(2026, 3, 29, 1)]


def test_a_night_settles_day_and_month(read):
    assert read("t,a\n01/02/2026 23:50,1\n02/02/2026 00:00,2\n").times[0].item().month == 2
    assert read("t,a\n01/02/2026 23:50,1\n01/03/2026 00:00,2\n").times[0].item().month == 1


def test_options_settle_what_the_file_does_not(read):
    dates, numbers = "t,a\n01/02/2026 10:00,1\n01/02/2026 10:10,2\n", "a;b\n1,234;5\n2,345;6\n"
    with pytest.raises(smorn.InputError, match="--dates day-first"):
        read(dates)
    with pytest.raises(smorn.InputError, match="--decimal comma"):
        read(numbers)
    assert read(dates, dates="month-first").times[0].item().month == 1
    assert [read(numbers, decimal=mark).values[0, 0] for mark in ("comma", "point")] == [1.234, 1234]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows of numbers"),
        ("a,b\nx,y\nz,w\n", "no rows of numbers"),
        ("1.5,2\n3,4\n", "no header line"),
        ("a,a\n1,2\n3,4\n", "two columns named 'a'"),
        ("a,b\n1,2\n3,4\n5,6,7\n8,9\n1,2\n", "line 4, has more cells"),
        ("a;b\n1.5;2.5\n3,5;4.5\n", "line 3, column 'a': 3,5 has a decimal comma"),
        ("t,a\n2026-01-30 10:00,1\n2026-02-30 10:00,2\n2026-03-30 10:00,2\n", "line 3.*no date"),
        ("PK\x03\x04\0\0\0binary", "not a text file"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(read, text, message):
    with pytest.raises(smorn.InputError, match=message):
        read(text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(smorn.InputError, match=r"nothing\.csv: No such file"):
        smorn.read(tmp_path / "nothing.csv")

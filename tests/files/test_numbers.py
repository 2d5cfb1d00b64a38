import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskpath import InputError
from riskpath.files.numbers import parse_numbers, parse_typed


def parse(*cells, usual=None):
    return parse_numbers(cells, lambda row: f"row {row + 1}", lambda: usual).tolist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1.234", "3.640,91"], [1234, 3640.91]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1 234,5", "1\u00a0000"], [1234.5, 1000]),
        (["4%", "-2.5 %", "(1.5)", "3.5-", "−2"], [0.04, -0.025, -1.5, -3.5, -2]),
        (["$1,200,000", "£5", "1'000"], [1.2e6, 5, 1000]),
        (["1e-3", "2.5E+2", "１２"], [0.001, 250, 12]),
        (["1,5E-05"], [1.5e-5]),
    ],
)
def test_spellings(cells, expected):
    assert parse(*cells) == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "1,234"], "row 2: '1,234' could have a decimal mark or a thousands mark"),
        (["0.5", "0,5"], "row 2: '0,5' does not fit"),
        (["1", "n/a"], "row 2: 'n/a' is not a number"),
        (["nan"], "not a number"),
        (["1e999"], "not a finite number"),
        (["1", ""], "row 2: is empty"),
        (["1.2.3"], "not a number"),
    ],
)
def test_refusals(cells, message):
    with pytest.raises(InputError, match=message):
        parse(*cells)


def test_typed_amounts():
    assert [parse_typed(text) for text in ("40,000", "1_000_000", "4%", "0,5")] == [40_000, 1e6, 0.04, 0.5]
    with pytest.raises(InputError, match="thousands mark"):
        parse_typed("40.000")


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_grouping_and_mark_reads_back(cents, marks):
    cells = [f"{value / 100:,.2f}".translate(str.maketrans(",.", marks)) for value in cents]
    assert parse(*cells) == [value / 100 for value in cents]


@given(st.text("0123456789.,-+%e() $", max_size=8))
def test_any_text_is_a_finite_number_or_an_input_error(text):
    try:
        (value,) = parse(text)
    except InputError:
        return
    assert abs(value) < float("inf")

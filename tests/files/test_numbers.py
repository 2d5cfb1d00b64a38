import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskpath import InputError
from riskpath.files.numbers import parse_numbers
from riskpath.files.specification import read_toml
from riskpath.files.typed import parse_typed


def parse(*cells, usual=None):
    return parse_numbers(cells, lambda row: f"row {row + 1}", lambda row: usual).tolist()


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
        (["0.5", "0,5"], "row 2: '0,5' does not fit"),
        (["1", "n/a"], "row 2: 'n/a' is not a number"),
        (["nan"], "not a number"),
        (["1e999"], "not a finite number"),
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


@pytest.mark.parametrize(
    "text",
    [
        *("600,00", "60,0000", "600,0", "600,", ",600", "1200,000", "1,200,00", "1,2000,000", "000,000", "1,5"),
        *("$75,00", "(600,00)", "-600,00", "600,00k", "1,2500m", "600'00", "600 00", "1_000_00", "1.200,000"),
        *("1 200,000,00", "1,200,00.50", "600,00,000", "1,000,00,000", "６００，００"),
    ],
)
def test_a_misplaced_thousands_mark_is_refused_when_typed(text):
    with pytest.raises(InputError, match="looks like a slip"):
        parse_typed(text)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[(text, 1.2e6) for text in ("1,200,000", "12,00,000", "1 200 000", "1'200'000", "1.200.000", "1,2m")],
        *[(text, 1000.5) for text in ("1.000,50", "1 000,5", "1,000.50", "€1\u00a0000,50")],
        *[(text, 0.025) for text in ("2,5%", "2,50 %", "0,025", ".025", "2.500%", "2.5e-2")],
        ("1,200k", 1.2e6),
        ("1.125m", 1.125e6),
        ("(1,500)", -1500),
    ],
)
def test_typed_numbers_that_read_one_way(text, value):
    assert parse_typed(text) == pytest.approx(value, rel=1e-12)


@given(st.integers(1000, 10**12), st.sampled_from(",_ '"), st.booleans())
def test_a_missed_or_doubled_last_digit_never_reads_as_a_number(amount, mark, doubled):
    text = f"{amount:,}".replace(",", mark)
    assert parse_typed(text) == amount
    with pytest.raises(InputError):
        parse_typed(text + text[-1] if doubled else text[:-1])


def test_a_column_of_decimal_commas_still_reads():
    assert parse("600,00", "60,0000", "1,5") == [600, 60, 1.5]


@pytest.mark.parametrize("line", ["wealth = 600_00", "a = [1_000, 60_0000]", "a = { 62 = 1_000_00.5 }"])
def test_a_misplaced_underscore_in_toml_is_refused(line, write):
    with pytest.raises(InputError, match=r"plan.toml, line 2: \S+ looks like a slip"):
        read_toml(write("plan.toml", f"age = 60\n{line}"))


def test_underscores_in_names_and_text_are_left_alone(write):
    text = """a = 1_000_000  # not 1_00\nb = "q_20_24 \\" 1_00"\n20_24 = '1_0'\nc = 0.000_1\n[fund_1_2]\n[d.1_2]"""
    assert read_toml(write("plan.toml", text))["a"] == 1e6


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_grouping_and_mark_reads_back(cents, marks):
    cells = [f"{value / 100:,.2f}".translate(str.maketrans(",.", marks)) for value in cents]
    assert parse(*cells) == [value / 100 for value in cents]


@given(st.text("0123456789.,-+%e() $", max_size=8).filter(str.strip))
def test_any_text_is_a_finite_number_or_an_input_error(text):
    try:
        (value,) = parse(text)
    except InputError:
        return
    assert abs(value) < float("inf")

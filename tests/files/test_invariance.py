"""No label, ticker or product name changes what is read, and what riskpath writes reads back the same."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riskpath import mdp, trade, va
from riskpath.files.disk import InMemory, decode
from riskpath.files.export import write_table
from riskpath.files.layout import Column, Layout
from riskpath.files.reader import read_table
from riskpath.market.scenario_file import read_scenarios
from riskpath.mdp.process import fold

BASIS = va.Basis(market={"rate": 0.03}, step="year")
AWKWARD = [
    *("Total", "TOTAL:", "Total Protector", "Grand total", "Sum assured", "Average case", "Mean", "Source: x", "# 4"),
    *("*", "policy_id", "account_value", "age", "state", "from", "step", "n/a", "nan", "null", "007", "-1", "1e5"),
    *("=1+1", "+x", "@x", "'", "'=x", "''-2", "a,b", "a;b;c;d", "a|b", "a\tb", 'say "hi"', '"', "a\nb", "2024-01-01"),
    *("鲸蕾烘弟", "Données", "5%", "1,234", "1.234", "TRUE"),
]
TEXT = st.text(st.characters(exclude_categories=("C", "Z")), min_size=1, max_size=8)
LABELS = st.sampled_from(AWKWARD) | TEXT
WORDS = (
    "LOW OPEN HIGH CLOSE VOL C O H L T V DATE DAY TIME DATA NAV RF CASH LAST PCT RET NA NAN TRUE TOTAL SUM 7203 2020"
)
TICKERS = st.sampled_from([*WORDS.split(), "BRK-B", "^GSPC", "EURUSD=X", "7203.T"]) | st.from_regex(
    r"[B-Z]{1,5}", fullmatch=True
)
EXTENSIONS = st.sampled_from(["csv", "xlsx", "parquet"])
DAYS = ["2024-01-12", "2024-01-15", "2024-01-16"]
BARS = {"Close": [10.25, 11.25, 10.75], "High": [11.5, 12, 11], "Low": [9.5, 10, 10], "Open": [10, 10.5, 11]}


def as_file(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return InMemory("file.csv", text.getvalue().encode())


@settings(max_examples=150)
@given(st.lists(LABELS, min_size=3, max_size=3, unique=True), st.lists(LABELS, min_size=3, max_size=3), st.data())
def test_no_id_or_product_name_changes_a_block(ids, products, data):
    columns = {
        "product": products,
        "policy_id": ids,
        "age": [60, 61.5, 70],
        "sex": "MFM",
        "account_value": [100, 250.5, 75],
        "gmdb": [150, "", 80],
    }
    order = data.draw(st.permutations(list(columns)))
    rows = [order, *zip(*(columns[name] for name in order), strict=True)]
    for source in (as_file(rows, data.draw(st.sampled_from(",;\t"))), pd.DataFrame(rows[1:], columns=order)):
        block = va.read_policies(source, BASIS)
        assert block.terms["account_value"].tolist() == columns["account_value"]
        assert block.terms["base"][:, 0].tolist() == [150, 0, 80]


@settings(max_examples=200)
@given(TICKERS, st.sampled_from(["two rows", "three rows", "above", "prefix", "suffix", "column", "alone", "pandas"]))
def test_no_ticker_changes_which_column_is_traded(ticker, layout):
    fields, tickers = list(BARS), [ticker] * len(BARS)
    body = [list(row) for row in zip(DAYS, *BARS.values(), strict=True)]
    files = {
        "two rows": [["Date", *fields], ["", *tickers], *body],
        "three rows": [["Price", *fields], ["Ticker", *tickers], ["Date", "", "", "", ""], *body],
        "above": [["Ticker", *tickers], ["Price", *fields], ["Date", "", "", "", ""], *body],
        "prefix": [["Date", *(f"{ticker}.{field}" for field in fields)], *body],
        "suffix": [["Date", *(f"{field}_{ticker}" for field in fields)], *body],
        "column": [["Ticker", "Date", *fields], *([ticker, *row] for row in body)],
        "alone": [["Price", "Close"], ["Ticker", ticker], ["Date", ""], *(row[:2] for row in body)],
    }
    frame = pd.DataFrame({(field, ticker): values for field, values in BARS.items()}, pd.to_datetime(DAYS))
    prices = trade.read_prices(frame if layout == "pandas" else as_file(files[layout]))
    assert (prices.times.astype(str).tolist(), prices.close[0].tolist()) == (DAYS, BARS["Close"])
    assert (prices.adjusted, prices.cash) == (None, None)
    assert layout == "alone" or prices.ranges.tolist() == [BARS["Open"], BARS["High"], BARS["Low"]]


@settings(max_examples=100)
@given(st.lists(LABELS, min_size=4, max_size=4, unique_by=fold), EXTENSIONS)
def test_no_label_changes_a_process_and_its_policy_reads_back(tmp_path_factory, labels, extension):
    start, middle, end, act = labels
    rows = [
        ["state", "action", "next_state", "probability", "reward"],
        [start, act, middle, 0.5, 2],
        [start, act, end, 0.5, 0],
        [middle, act, end, 1, 4],
    ]
    solution = mdp.solve(as_file(rows), discount=0.5)
    assert solution.value_array.tolist() == pytest.approx([2, 4, 0])
    path = tmp_path_factory.mktemp("policy") / f"policy.{extension}"
    write_table(solution.table(), path)
    assert mdp.evaluate(as_file(rows), policy=path, discount=0.5).value_array.tolist() == pytest.approx([2, 4, 0])


@given(st.lists(LABELS, min_size=2, max_size=2, unique=True))
def test_no_name_changes_a_set_of_scenarios(names):
    rows = [[name, step, 0.01 * step + number, 0.03] for number, name in enumerate(names) for step in (1, 2)]
    rows = [[name, step, gain / 10, rate] for name, step, gain, rate in rows]
    read = read_scenarios(as_file([["scenario", "step", "equity_return", "short_rate"], *rows]), 1.0)
    assert read.growth[:, 0].T.ravel() == pytest.approx([1 + row[2] for row in rows])


@settings(max_examples=100)
@given(
    st.lists(st.tuples(LABELS, st.none() | st.floats(allow_nan=False, allow_infinity=False)), min_size=1), EXTENSIONS
)
def test_writing_and_then_reading_is_the_identity(tmp_path_factory, rows, extension):
    labels, figures = map(list, zip(*rows, strict=True))
    path = tmp_path_factory.mktemp("table") / f"table.{extension}"
    write_table({"step": list(range(len(rows))), "=label": labels, "figure": figures}, path)
    table = read_table(path, Layout(Column("step")))
    assert (list(map(table.heading, range(3))), table.texts(1)) == (["step", "=label", "figure"], labels)
    assert np.array_equal(table.numbers(2, blanks=True), np.array(figures, float), equal_nan=True)


@given(st.lists(LABELS, min_size=1))
def test_no_text_in_a_csv_file_can_run_as_a_formula(tmp_path_factory, labels):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    write_table({"label": labels}, path)
    with path.open(newline="", encoding="utf-8") as file:
        started = [cell for (cell,) in csv.reader(file) if cell[0] in "=+-@"]
    assert all(float(cell) <= 0 for cell in started)


@pytest.mark.parametrize("extension", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("frequency", ["B", "97min"])
@pytest.mark.parametrize("columns", ["close", "open high low close", "open high low close adj_close", "ret rf"])
def test_prices_read_back(tmp_path, extension, frequency, columns):
    close = 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, 30).cumsum())
    figures = {"open": close * 1.001, "high": close * 1.01, "low": close * 0.99, "close": close, "adj_close": close / 3}
    figures |= {"ret": np.diff(np.log(close), prepend=np.log(100)), "rf": np.full(30, 1e-6)}
    times = pd.date_range("2024-01-02", periods=30, freq=frequency)
    prices = trade.read_prices(pd.DataFrame({name: figures[name] for name in columns.split()}, times))
    write_table(prices.table(), tmp_path / f"prices.{extension}")
    again = trade.read_prices(tmp_path / f"prices.{extension}")
    assert again.adjusted == prices.adjusted
    for name in ("times", "close", "ranges"):
        assert np.array_equal(getattr(again, name), getattr(prices, name))
    assert again.cash is prices.cash is None or again.cash == pytest.approx(prices.cash, rel=1e-14)


@given(st.text(st.characters(exclude_categories=("C",)), min_size=1), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_valid_unicode_is_never_read_as_windows_text(text, encoding):
    text = f"policy_id,product\n1,{text}\n"
    assert decode(text.encode(encoding), "file") == text

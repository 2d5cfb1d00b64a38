import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskpath import trade
from riskpath.errors import InputError, InputWarning

REAL = {
    "binance_ms.csv": (1440, "2024-12-31T00:00:00", 92782.13, 93576, 525_960),
    "french_factors_monthly.CSV": (1174, "1926-07-31", 1.0318, 12340.3, 12),
    "gbpusd_30min_mt4.csv": (65_000, "2015-09-03T05:30:00", 1.52943, 1.33553, 12_421),
    "gbpusd_fred_dots.csv": (13_219, "1971-01-04", 2.3938, 1.2392, 252),
    "gbpusd_h1_mt5.csv": (12_708, "2024-01-02T00:00:00", 1.27263, 1.33757, 6222),
    "goyal_welch_monthly_2018.csv": (1776, "1871-01-31", 4.44, 2506.85, 12),
    "investing_de_eurostoxx_monthly.csv": (145, "2008-01-31", 3792.8, 3640.91, 12),
    "investing_spy.csv": (1263, "2020-01-02", 324.87, 586.08, 252),
    "nasdaq_com.csv": (20, "2020-05-18", 1383.94, 1419.85, 252),
    "spy_yfinance_adjusted.csv": (8040, "1993-01-29", 24.52608, 591.95, 252),
    "stooq_spy.csv": (5094, "2005-02-25", 93.6948, 591.15, 252),
    "xlk_yfinance_3row.csv": (6463, "2000-01-03", 41.41988, 270.88, 252),
    "yahoo_classic_spy.csv": (1259, "2014-10-17", 170.6879, 299.28, 252),
    "yfinance_history_tz_spy.csv": (251, "2025-05-20", 586.1308, 733.73, 252),
}
DAYS, CLOSES = ["2024-01-12", "2024-01-15", "2024-01-16"], [1010.5, 1020.25, 1005.0]


@pytest.mark.parametrize("name", REAL)
def test_real_downloads(name, real_data, riskpath):
    found, (rows, first, *figures) = riskpath("prices", real_data / "prices" / name, "--json").json, REAL[name]
    assert (found["rows"], found["first"], found["possible_splits"]) == (rows, first, [])
    assert [found[key] for key in ("first_price", "last_price", "bars_per_year")] == pytest.approx(figures, rel=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        "Date,Close\n2024-01-12,1010.5\n2024-01-15,1020.25\n2024-01-16,1005\n",
        "My fund\nAs of,2024-01-16\n\nDATE,NAV\n16/01/2024,1005\n15/01/2024,1020.25\n\n12/01/2024,1010.5\nSource: "
        "the manager\n",
        "Datum;Erster;Schlusskurs\n12.01.2024;1;1.010,50\n15.01.2024;1;1.020,25\n16.01.2024;1;1.005,00\n",
        'Date,Price,Vol.\n"Jan 16, 2024","$1,005.00",1M\n"Jan 15, 2024","$1,020.25",2M\n"Jan 12, 2024","$1,010.50",-\n',
        "Date,Close,Adj Close\n1/12/24,9,1010.5\n1/15/24,9,1020.25\n1/16/24,9,1005\n",
        "Index,X.Close,X.Adjusted\n2024-01-12,9,1010.5\n2024-01-15,9,1020.25\n2024-01-16,9,1005\n",
        "index,Date,X\n1,2024-01-12,1010.5\n2,2024-01-15,1020.25\n3,2024-01-16,1005\n",
        "Year,Month,Day,Open,Close\n2024,1,12,#DIV/0!,1010.5\n2024,1,15,1,1020.25\n2024,1,16,1,1005\n",
        "20240112\t1010.5\n20240115\t1020.25\n20240116\t1005\n",
        ",symbol,timestamp,close,close_time\n0,X,1705017600,1010.5,1705103999\n1,X,1705276800,1020.25,1705363199\n2,X,1705363200,1005,1705449599\n",
        "<TICKER>,<DATE>,<TIME>,<CLOSE>\nX,20240112,000000,1010.5\nX,20240115,000000,1020.25\nX,20240116,000000,1005\n",
        "date,value\n2024-01-12T00:00:00+09:00,1010.5\n2024-01-15T00:00:00+09:00,1020.25\n2024-01-16T00:00:00+09:00,1005\n",
        "Date,Close\n1/12/2024 4:00:00 PM,1010.5\n1/15/2024 1:00:00 PM,1020.25\nDate,Close\n1/16/2024 4:00:00 "
        "PM,1005\n",
        "Price,Close,Volume\nTicker,X,X\nDate,,\n2024-01-12,1010.5,1\n2024-01-15,1020.25,2\n2024-01-16,1005,3\n",
    ],
)
def test_layouts(text, write):
    prices = trade.read_prices(write("prices.csv", text))
    assert (prices.times.astype(str).tolist(), prices.close[0].tolist()) == (DAYS, CLOSES)


def test_pandas_and_workbooks(tmp_path):
    series = pd.Series(CLOSES, pd.to_datetime(DAYS))
    series.rename("Close").rename_axis("Date").to_excel(tmp_path / "prices.xlsx", engine="xlsxwriter")
    wide = pd.DataFrame({("Close", "X"): series, ("Volume", "X"): 5})
    for source in (series, series.tz_localize("America/New_York"), wide, tmp_path / "prices.xlsx"):
        prices = trade.read_prices(source)
        assert (prices.times.astype(str).tolist(), prices.close[0].tolist()) == (DAYS, CLOSES)


@given(
    st.integers(10**9, 18 * 10**8),
    st.sampled_from(
        ["%Y-%m-%d %H:%M:%S", "%Y.%m.%d %H:%M:%S", "%Y%m%d %H%M%S", "%d %b %Y %I:%M:%S %p", "%Y-%m-%dT%H:%M:%S%z"]
    ),
)
def test_intraday_times(start, style):
    times = pd.date_range(pd.Timestamp(start, unit="s"), periods=30, freq="97min", tz="UTC")
    shown = times.tz_convert("America/St_Johns") if "%z" in style else times
    prices = trade.read_prices(pd.DataFrame({"time": shown.strftime(style), "close": 5.0}))
    assert np.array_equal(prices.times, times.tz_localize(None).to_numpy())


def test_a_long_file_reads_as_a_short_one_does(write):
    times = pd.date_range("2020-01-01", periods=70_000, freq="min")
    table = pd.DataFrame(
        {"day": times.strftime("%d/%m/%Y"), "time": times.strftime("%H:%M"), "close": 1000 + np.arange(70_000) / 8}
    )
    text = table.to_csv(index=False) + "\n" * 3
    text = text.replace("\n", ",note\n", 70_001)
    for each in (text, text.replace(",", ";").replace(".", ",")):
        prices = trade.read_prices(write("prices.csv", each))
        assert np.array_equal(prices.times, times)
        assert np.array_equal(prices.close[0], table["close"])
    with pytest.raises(InputError, match="row 64002, column close"):
        trade.read_prices(write("prices.csv", text.replace(",9000.0,", ",-1,")))


def test_ranges_are_adjusted_as_the_close_is(write):
    prices = trade.read_prices(
        write("prices.csv", "Date,Open,High,Low,Close,Adj Close\n2024-01-12,9,12,8,10,5\n2024-01-15,9,12,8,10,10\n")
    )
    assert (prices.ranges.T.tolist(), prices.adjusted) == ([[4.5, 6, 4], [9, 12, 8]], True)


@pytest.mark.parametrize(
    "rows",
    [
        "0.1,0.001\n202402,-0.02,0.002\n202403,0.01,0.002",
        "10,0.1\n202402,-2,0.2\n202403,1,0.2",
        "10%,0.1%\n202402,-2%,0.2%\n202403,1%,0.2%",
    ],
)
def test_returns(rows, write):
    prices = trade.read_prices(write("prices.csv", f"month,fund,bills\n202401,{rows}"), returns="fund", cash="bills")
    assert (prices.close[0, 1], prices.cash[1], prices.label(1)) == (
        pytest.approx(1.078),
        pytest.approx(1.001 * 1.002),
        "2024-02-29",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Date,Close\n2024-01-12,5\n2024-01-15,6\n2024-01-12,7", "rows 2 and 4: 2024-01-12 has two figures"),
        ("Date,Close\n2024-01-12,5\n2024-01-15,0", "row 3, column Close: a price must be above zero"),
        ("Date,Close\n01/02/2024,5\n01/03/2024,6", "day or the month first"),
        ("Date,Close\n2024-01-12,5\n2024-13-45,6\n2024-01-16,6", "row 3, column Date: '2024-13-45' is not a date"),
        ("Date,Close\n2024-13-45,5\n2024-01-15,6\n2024-01-16,6", "row 2, column Date: '2024-13-45' is not a date"),
        ("Date,Close\n2024-01-12,5\n,6\n2024-01-16,6", "row 3, column Date"),
        ("Date,Close\n2024-01-12,5\n2024-01-15,six\n2024-01-16,6", "row 3, column Close: 'six' is not a number"),
        ("Date,SPY,TLT\n2024-01-12,5,6\n2024-01-15,6,7", "Name one with --column"),
        ("Date,A,B,C1,D\n2024-01-12,70,500,40,190\n2024-01-15,71,502,41,191", "Name one with --column"),
        ("Date,Growth,Value\n2024-01-12,70,50\n2024-01-15,71,51", "several columns of prices"),
        ("Date,Cumulative Return\n2024-01-12,0.01\n2024-01-15,0.02", "a running total"),
        ("Date,Symbol,Close\n2024-01-12,A,5\n2024-01-15,B,6", "several assets"),
        ("Close,Volume\n5,6\n6,7", "found no column of dates"),
    ],
)
def test_refusals(text, message, write):
    with pytest.raises(InputError, match=message):
        trade.read_prices(write("prices.csv", text))


@pytest.mark.parametrize(
    ("rows", "note", "count"),
    [
        ("2024-01-17,null", "row 5: left out", 3),
        ("2024-01-16,1005", "row 5: counted once", 3),
        ("2024-01-17,252", "multiplied by 0.251 on 2024-01-17", 4),
    ],
)
def test_notes(rows, note, count, write):
    with pytest.warns(InputWarning, match=note):
        assert (
            len(
                trade.read_prices(
                    write(
                        "prices.csv",
                        "Date,Close\n"
                        + "".join(f"{day},{close}\n" for day, close in zip(DAYS, CLOSES, strict=True))
                        + rows,
                    )
                )
            )
            == count
        )


def test_files_are_aligned_and_inputs_come_from_the_past(write):
    one = write("one.csv", "Date,Close\n2024-01-30,1\n2024-01-31,1.1\n2024-02-01,1.2\n2024-02-29,1.3\n")
    other = write("other.csv", "Date,Close\n2024-01-30,5\n2024-02-01,6\n2024-02-29,7\n2024-03-01,8\n")
    macro = write("macro.csv", "month,cpi\n2023-12,10\n2024-01,20\n2024-02,30\n")
    with warnings.catch_warnings(record=True, action="always") as notes:
        prices = trade.read_prices(one, other, inputs=["cpi"], input_file=macro)
    assert (prices.close.tolist(), len(notes)) == ([[1, 1.2, 1.3], [5, 6, 7]], 2)
    assert np.array_equal(prices.inputs["cpi"], [np.nan, 10, 20], equal_nan=True)


def test_weekly_bars_are_not_matched_with_daily_ones():
    daily = trade.random_walk(100)
    with pytest.raises(InputError, match="bars of one length"):
        trade.read_prices(daily, daily.part(slice(None, None, 5)))


def test_a_repeated_row_does_not_shorten_a_lag(write):
    prices = write("prices.csv", "Date,Close\n2024-01-12,5\n2024-01-15,6\n2024-01-16,7\n")
    inputs = write("inputs.csv", "Date,x\n2024-01-12,1\n2024-01-15,2\n2024-01-15,2\n2024-01-16,3\n")
    assert trade.read_prices(prices, inputs=["x"], input_file=inputs).inputs["x"][1:].tolist() == [1, 2]


def test_log_returns(write):
    prices = trade.read_prices(write("prices.csv", "Date,log_return\n2024-01-12,0.07\n2024-01-15,-0.07\n"))
    assert prices.close[0, -1] == pytest.approx(1)

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskpath import InputError, InputWarning
from riskpath.market import Market, builtin_history, read_history

YEARS = range(2001, 2013)
STOCKS = np.array([12, -8, 25, 3, -20, 18, 7, 0.5, -4, 30, 9, 11]) / 100
BONDS = np.array([2, 5, -3, 1, 8, 0.4, 2, 3, -1, 4, 2, 1]) / 100
INFLATION = np.array([2, 3, 1, 0.5, 4, 2, 2, -1, 3, 2, 5, 1]) / 100


def nominal(real):
    return (1 + real) * (1 + INFLATION) - 1


def csv(periods=YEARS, form="{:.12g}", **columns):
    rows = [
        ",".join([str(period), *map(form.format, row)]) for period, *row in zip(periods, *columns.values(), strict=True)
    ]
    return "\n".join([",".join(["Year", *columns]), *rows])


@given(
    st.floats(0.01, 0.3),
    st.floats(0.01, 0.12),
    st.floats(-0.8, 0.8),
    st.sampled_from(["lognormal", "normal"]),
)
def test_outcomes_have_the_stated_moments(stock_sd, bond_sd, correlation, distribution):
    stock_sd = min(stock_sd, 0.18) if distribution == "normal" else stock_sd
    assets = {"stocks": {"mean": 0.06, "sd": stock_sd}, "bonds": {"mean": 0.01, "sd": bond_sd}}
    returns = Market(**assets, correlation=correlation, distribution=distribution).returns()
    mixed_sd = np.sqrt(stock_sd**2 + bond_sd**2 + 2 * correlation * stock_sd * bond_sd) / 2
    # Cutting a normal off at four deviations takes a little from its spread.
    tolerance = 2e-5 if distribution == "normal" else 2e-6
    found = [*returns.moments(1), *returns.moments(0), *returns.moments(0.5)]
    assert found == pytest.approx([0.06, stock_sd, 0.01, bond_sd, 0.035, mixed_sd], abs=tolerance)


def test_draws_are_unbiased_for_a_history():
    returns = Market(history={"first_year": 2001, "stocks": STOCKS}).returns()
    drawn = returns.draw(np.random.default_rng(0), 4000, 7, 0.0)
    assert np.bincount(drawn.ravel()) / drawn.size == pytest.approx(np.full(12, 1 / 12), abs=0.004)


@pytest.mark.parametrize(
    "text",
    [
        csv(stock_real=STOCKS, bond_real=BONDS, inflation=INFLATION),
        csv(RealEquities=100 * STOCKS, RealGilts=100 * BONDS),
        csv(form="{:.10%}", stocks=nominal(STOCKS), bonds=nominal(BONDS), CPI=INFLATION),
        csv(**{"S&P 500": 100 * nominal(STOCKS), "Baa bonds": 100 * STOCKS, "real estate": 100 * STOCKS}
            | {"T-Notes": 100 * nominal(BONDS), "Inflation": 100 * INFLATION}),
        csv([f"31.12.{year}" for year in YEARS][::-1], stock_real=STOCKS[::-1], bond_real=BONDS[::-1]),
        csv(
            [f"{year}{month:02}" for year in YEARS for month in range(1, 13)],
            stock_real=np.repeat((1 + STOCKS) ** (1 / 12) - 1, 12),
            bond_real=np.repeat((1 + BONDS) ** (1 / 12) - 1, 12),
        ),
        csv(**{"Real stocks (%)": STOCKS, "Real bonds (%)": BONDS}),
        csv(**{"S&P dividend yield": BONDS, "Stocks (not inflation adjusted)": nominal(STOCKS)}
            | {"Inflation-protected bonds": nominal(BONDS), "CPI": INFLATION}),
    ],
    ids=["fractions", "percent", "nominal", "many assets", "newest first", "monthly", "% over fractions", "decoys"],
)  # fmt: skip
@pytest.mark.filterwarnings("ignore:.*as fractions, as they are too small")
def test_layouts_of_a_history(write, text):
    history = read_history(write("returns.csv", text))
    assert history.years == YEARS
    assert history.stocks == pytest.approx(STOCKS)
    assert history.bonds == pytest.approx(BONDS)


def test_options_settle_what_a_table_leaves_open():
    frame = pd.DataFrame({"year": YEARS, "A": STOCKS, "B": BONDS})
    history = read_history(frame, stocks="a", bonds="B", real=True, from_year=2002, to_year=2011)
    assert (history.first_year, history.stocks) == (2002, pytest.approx(STOCKS[1:-1]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (csv(stocks=STOCKS, bonds=BONDS), "does not show its returns to be real"),
        (csv(stock_real=STOCKS, bonds=BONDS, inflation=INFLATION), "only one is marked as real"),
        (csv(stock_real=100 * STOCKS, bond_real=BONDS), "some like fractions"),
        (csv(stock_real=1 + STOCKS), "prices or growth factors"),
        (csv(stocks=STOCKS, cpi=100 * np.cumprod(1 + INFLATION)), "column cpi looks like prices"),
        (csv(stocks=STOCKS, cpi=np.cumprod(1 + INFLATION)), "column cpi looks like prices"),
        (csv(stocks=STOCKS, inflation=1 + INFLATION), "column inflation looks like prices"),
        (csv(stock_real=STOCKS).replace("0.25", "25"), "row 4, column stock_real: 25 is above 4"),
        (csv(stock_real=STOCKS).replace("2005,-0.2\n", ""), "no rows for 2005"),
        (csv(stock_real=STOCKS).replace("2005", "2004"), "row 6, column Year: 2004 is also in row 5"),
        (csv(YEARS[:5], stock_real=STOCKS[:5]), "has 5 whole years"),
        (csv(us_stocks=STOCKS, uk_stocks=STOCKS), "several columns that could be stocks"),
    ],
)
def test_faults_in_a_history(write, text, message):
    with pytest.raises(InputError, match=message):
        read_history(write("returns.csv", text))


def test_shillers_workbook_gives_the_yearly_file(real_data):
    with pytest.warns(InputWarning, match="left out 8 months"):
        workbook = read_history(real_data / "returns/shiller_ie_data.xls")
    yearly = read_history(real_data / "returns/shiller_annual_real_1871_2022.csv")
    assert workbook.years == yearly.years == range(1871, 2023)
    assert np.array(workbook.gross()) == pytest.approx(np.array(yearly.gross()), abs=1e-6)


def test_damodarans_file(real_data):
    history = read_history(real_data / "returns/damodaran_nominal_annual_1928_2025.csv")
    assert (history.stocks[0], history.bonds[0]) == pytest.approx((1.4381 / 0.9884 - 1, 1.0084 / 0.9884 - 1))


def test_the_builtin_history_agrees_with_the_loaders_of_arch():
    from arch.data import core_cpi, frenchdata

    factors, cpi = frenchdata.load(), core_cpi.load()["CPILFESL"]
    months = factors.iloc[(2008 - 1927) * 12 + 6 :][:12]
    stocks = (1 + (months["Mkt-RF"] + months["RF"]) / 100).prod() * cpi["2007-12-01"] / cpi["2008-12-01"] - 1
    history = builtin_history()
    assert history.years == range(1958, 2018)
    assert history.stocks[2008 - 1958] == pytest.approx(stocks)
    assert stocks < -0.35

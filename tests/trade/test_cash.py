from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from riskpath import trade
from riskpath.errors import InputError, InputWarning
from riskpath.files.models import load_model
from riskpath.report.trading import cash_text

MONTHS = pd.date_range("1980-01-31", periods=300, freq="ME")
FUND = np.random.default_rng(0).normal(0.009, 0.04, 300)
CASH = 0.004 + 0.002 * np.sin(np.arange(300) / 20)


def table(**columns):
    return pd.DataFrame({"date": MONTHS, **columns})


def assert_read(prices):
    assert prices.close[0] == pytest.approx(np.cumprod(1 + FUND))
    assert prices.cash == pytest.approx(np.cumprod(1 + CASH))


@pytest.mark.parametrize("scale", [1, 100])
@pytest.mark.parametrize(
    "name",
    ["rf", "RF", "Rfree", "r_f", "risk_free", "RiskFree", "Risk-free rate", "T-Bill", "tbill_3m", "cash", "rf_ret"],
)
def test_a_cash_column_is_found(name, scale):
    assert_read(trade.read_prices(table(**{"return": scale * FUND, name: scale * CASH})))


@pytest.mark.parametrize("name", ["Mkt-RF", "mkt_rf", "MktRF", "mktrf", "excess_return", "exret", "SMB"])
@pytest.mark.parametrize("cash", [None, "RF"])
def test_cash_is_not_taken_off_twice(name, cash):
    assert_read(trade.read_prices(table(**{name: 100 * (FUND - CASH), "RF": 100 * CASH}), returns=name, cash=cash))


def test_cash_in_percent_beside_fractions_or_prices():
    assert_read(trade.read_prices(table(ret=FUND, rf_pct=100 * CASH)))
    assert_read(trade.read_prices(table(close=np.cumprod(1 + FUND), rf=CASH)))
    assert_read(trade.read_prices(table(ret=FUND, rf=CASH, tbill_yield=1200 * CASH)))


def test_the_sharpe_ratio_is_above_the_files_cash():
    holding = trade.walk_forward(table(ret=FUND, rf=CASH), method="forecast", cost=0).baselines["buy_and_hold"]
    excess = np.append(0, (FUND - CASH)[151:])
    assert holding.sharpe == pytest.approx(excess.mean() / excess.std(ddof=1) * 12**0.5)


def test_a_rate_that_is_asked_for_comes_first():
    run = trade.walk_forward(table(ret=FUND, rf=CASH), method="forecast", cash_rate=0.01)
    assert run.baselines["cash"].total_return == pytest.approx(1.01 ** (149 / 12) - 1, rel=1e-3)
    assert trade.read_prices(table(ret=FUND, rf=CASH), find_cash=False).cash is None


def test_a_rate_of_zero_comes_first_too(tmp_path):
    run = trade.walk_forward(table(ret=FUND, rf=CASH), method="forecast", cash_rate=0)
    assert run.baselines["cash"].total_return == 0
    assert cash_text(run.prices, run.settings.cash_rate) == "0.00% a year"
    run.save(tmp_path / "trader")
    assert trade.load(tmp_path / "trader").settings.cash_rate == 0
    with pytest.raises(InputError, match="not both"):
        trade.walk_forward(trade.read_prices(table(ret=FUND, rf=CASH), cash="rf"), cash_rate=0)


def test_the_zero_rate_of_an_earlier_trader_was_not_asked_for(tmp_path):
    """Release 0.1.0 saved a rate of zero beside a named cash column, and used the column."""
    prices = trade.read_prices(table(ret=FUND, rf=CASH), cash="rf")
    run = trade.walk_forward(prices, method="forecast")
    run.save(tmp_path / "trader")
    saved = load_model(tmp_path / "trader", "trader")
    saved.details["settings"]["cash_rate"] = 0.0
    del saved.details["cash_rate_given"]
    assert trade.Trader.of(saved).signal(prices).position == run.positions[0, -1]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"rf": 12 * CASH}, "not a yearly rate"),
        ({"rf_annual": CASH}, "is a yearly rate"),
        ({"rf": CASH, "cash": CASH}, "several columns of cash"),
    ],
)
def test_doubtful_cash_is_refused(columns, message):
    with pytest.raises(InputError, match=message):
        trade.read_prices(table(ret=FUND, **columns))


def test_a_share_called_rf_is_not_cash():
    assert trade.read_prices(table(AAPL=FUND, RF=FUND[::-1]), returns="AAPL").cash is None
    with pytest.warns(InputWarning, match="not used as cash"):
        assert trade.read_prices(table(AAPL=100 + FUND, RF=20 + FUND), column="AAPL").cash is None


@pytest.mark.parametrize("name", ["ret", "excess_ret"])
def test_a_trader_that_learned_without_the_column_goes_on_without_it(name):
    """As every trader that 0.1.0 saved did."""
    with_cash = table(**{name: FUND, "rf": 2 * CASH})
    run = trade.walk_forward(table(**{name: FUND}), method="forecast", cost=0)
    old = replace(run.trader, about={key: value for key, value in run.trader.about.items() if key != "found_cash"})
    assert [old.signal(with_cash[: bar + 1]).position for bar in range(150, 300, 3)] == run.positions[0, ::3].tolist()


@pytest.mark.parametrize("name", ["World ex US return", "ret_ex_div"])
def test_leaving_something_out_is_not_being_above_cash(name):
    assert_read(trade.read_prices(table(**{name: FUND, "rf": CASH})))


def test_cash_that_is_not_out_yet_for_the_last_bar():
    with pytest.warns(InputWarning, match="row 301, column rf: is empty"):
        prices = trade.read_prices(table(ret=FUND, rf=np.append(CASH[:-1], np.nan)))
    assert prices.cash[-1] == pytest.approx(np.prod(1 + CASH[:-1]) * (1 + CASH[-2]))


def test_cash_in_fractions_beside_returns_in_percent_is_pointed_out():
    with pytest.warns(InputWarning, match="Is it in fractions"):
        trade.read_prices(table(ret=100 * FUND, rf=CASH))

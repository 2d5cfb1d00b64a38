import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskpath import InputError
from riskpath.market import Curve, read_curve
from riskpath.market.curve import SHOCK_TERMS, bootstrap

PAR = "Date,3 Mo,1 Yr,10 Yr\n12/31/24,4,,4\n12/27/24,2,2,2\n"


def par_price(curve, term, coupon):
    discounts = np.exp(curve.log_discount(np.arange(1, 2 * term + 1) / 2))
    return coupon / 2 * discounts.sum() + discounts[-1]


@given(st.floats(-0.01, 0.08), st.lists(st.floats(-0.002, 0.002), min_size=5, max_size=5))
def test_par_bonds_are_priced_at_par(level, moves):
    terms, quotes = np.array([0.5, 1, 3, 10, 30]), level + np.cumsum(moves)
    curve = Curve(**dict(zip(("terms", "rates"), bootstrap(terms, quotes), strict=True)))
    assert [par_price(curve, *quote) for quote in zip(terms, quotes, strict=True)] == pytest.approx([1] * 5)


@pytest.mark.parametrize(
    "text",
    ["term,rate\n1,-0.005\n2,0.02\n3,0.03", "Maturity;Spot (%)\n3;3\n2;2\n1;-0,5", "Country,Euro\n1,-0.5%\n2,2%\n3,3%"],
)
def test_spot_rates_are_annual_and_carry_on_at_the_last_forward(write, text):
    discounts = np.exp(read_curve(write("curve.csv", text)).log_discount(np.array([1, 3, 4])))
    assert discounts == pytest.approx([1 / 0.995, 1.03**-3, 1.03**-6 * 1.02**2])


def test_a_date_picks_the_last_row_up_to_it(write):
    for date, rate in (("2024-12-29", 0.02), ("2024-12-31", 0.04)):
        assert read_curve(write("par.csv", PAR), date).log_discount(10) == pytest.approx(-20 * np.log1p(rate / 2))


@pytest.mark.parametrize(
    ("text", "date", "message"),
    [
        (PAR, None, "Give a valuation_date"),
        (PAR, "2025-03-31", "no curve in the week up to 2025-03-31"),
        (PAR + "12/31/24,4,4,4", "2024-12-31", "rows 2, 4, column Date: the date is repeated"),
        ("Country,Euro,Japan\n1,0.03,0.01", None, "has curves for 'Euro', 'Japan'"),
        ("term,rate\n1,0.03\n2,0.03\n3,3.1", None, "row 4, column rate: 3.1 is above 0.6"),
        ("term,rate\n1,0.03\n1,0.04", None, "a term is repeated"),
        ("term,discount_factor\n1,0.97", None, "does not hold spot rates"),
        ("term,rate\n1,0.02\n2,0.05\n9,0.4", None, "percent or in fractions"),
    ],
)
def test_faults(write, text, date, message):
    with pytest.raises(InputError, match=message):
        read_curve(write("curve.csv", text), date)


def test_real_curves(real_data):
    euro = read_curve(real_data / "curves/eiopa_Curves_no_VA.csv", column="euro")
    assert np.exp(euro.log_discount(150)) == pytest.approx(1.03278**-150)
    treasury = read_curve(real_data / "curves/ust_par_1990_2024.csv", "2024-12-31")
    assert [par_price(treasury, 10, 0.0458), par_price(treasury, 30, 0.0478)] == pytest.approx([1, 1])
    assert all(0.002 < shock < 0.008 for shock in treasury.level)
    assert treasury.slope[0] < 0 < treasury.slope[len(SHOCK_TERMS) - 1]

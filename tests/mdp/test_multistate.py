from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from riskpath.errors import InputError, InputWarning
from riskpath.mdp.multistate import Model, example_model, reserves

DISABILITY = Path(__file__).parents[2] / "examples/disability.toml"
HEAD = "age = 60\nterm = 2\ninterest = 0.25\n"
DEATH = '[[transition]]\nfrom = "alive"\nto = "dead"\n'


def life(**rates):
    return {"from": "alive", "to": "dead", **rates}


def test_standard_ultimate_life_table():
    found = reserves(Model(age=65, interest=0.05, transition=life(makeham={"a": 0.00022, "b": 2.7e-6, "c": 1.124})))
    assert found.annuities["alive"] == pytest.approx(13.5498, abs=5e-5)
    assert found.insurances["dead"] == pytest.approx(0.35477, abs=5e-6)


@pytest.mark.parametrize(("force", "expected", "within"), [(0.01, 17.88846, 5e-6), (0.03, 14.408, 1e-3)])
def test_continuous_gompertz_annuity(force, expected, within):
    model = Model(
        age=65, force_of_interest=force, time="continuous", transition=life(mortality={"mode": 88, "dispersion": 10})
    )
    assert reserves(model).annuities["alive"] == pytest.approx(expected, abs=within)


def test_social_security_annuity(real_data, write):
    table = real_data / "mortality/ssa_period_2017_tr2020.csv"
    file = write("model.toml", f"age = 65\ninterest = 0.023\n{DEATH}mortality = {{ file = '{table}', sex = 'male' }}")
    assert reserves(file).annuities["alive"] == pytest.approx(14.6344, abs=1e-4)


def test_disability_model(riskpath):
    found = riskpath("mdp", "reserve", DISABILITY, "--json").json
    figures = found["annuities"]["healthy"], found["annuities"]["sick"], found["insurances"]["dead"]
    assert figures == pytest.approx((12.85049, 0.31716, 0.08519), abs=6e-6)
    assert found["premium"] == pytest.approx((100_000 * 0.31716 + 500_000 * 0.08519) / 12.85049, rel=5e-5)
    assert reserves(example_model().replace(age=60, term=10)).occupancy[-1, :2] == pytest.approx(
        [0.58687, 0.20284], abs=5e-6
    )


def test_reserves_solve_thieles_equation():
    found = reserves(example_model())

    def slope(age, reserve):
        sickness, death = 4e-4 + 3.4674e-6 * np.exp(0.138155 * age), 5e-4 + 7.5858e-5 * np.exp(0.087498 * age)
        moving = np.array([1, -0.1]) * sickness * (reserve[1] - reserve[0])
        return 0.04 * reserve + [found.premium, -100_000] - moving - death * (500_000 - reserve)

    exact = solve_ivp(slope, (60, 40), [0, 0], t_eval=range(60, 39, -1), rtol=1e-11, atol=1e-8).y.T[::-1]
    assert found.reserves[:, :2] == pytest.approx(exact, abs=0.01)


@given(
    st.floats(0.001, 3),
    st.floats(0.001, 0.2),
    st.sampled_from([("yearly", 1), ("monthly", 1 / 12)]),
    st.integers(1, 30),
)
def test_an_endowment_under_constant_forces(death, force, timing, term):
    time, step = timing
    payments = {"insurance": {"to": "dead"}, "endowment": {"state": "alive"}, "premium": {"state": "alive"}}
    found = reserves(
        Model(age=30, term=term, force_of_interest=force, time=time, transition=life(force=death), **payments)
    )
    annuity = step * np.expm1(-(death + force) * np.arange(term, -1, -1)) / np.expm1(-(death + force) * step)
    assert found.value == pytest.approx(1 + np.expm1(-force * step) / step * annuity[0])
    assert found.reserves[:, 0] == pytest.approx(1 - annuity / annuity[0], abs=1e-9)


def test_deferred_and_growing_payments():
    annuity = {"state": "alive", "amount": 10, "deferred": 2, "years": 3, "growth": 0.1}
    found = reserves(
        Model(
            age=30,
            term=9,
            interest=0.05,
            transition=life(probability=0.2),
            annuity=annuity,
            premium={"state": "alive", "years": 1, "amount": 4},
        )
    )
    value = sum(10 * (1.1 * 0.8 / 1.05) ** year for year in (2, 3, 4))
    assert (found.value, found.reserves[0, 0]) == pytest.approx((value, value - 4))


@pytest.mark.parametrize(
    "rates",
    [
        "age,from,to,probability\n60,alive,dead,0.1\n61,alive,dead,0.5\n",
        "Rates\nAge;From;To;Probability\n61;Alive;Dead;50%\n60;ALIVE;dead;0,1\n\n60;alive;alive;0,9\n",
        "age,from,to,probability %\n60,alive,dead,10\n61,alive,dead,50\n",
    ],
)
def test_rates_from_a_table(rates, write):
    write("rates.csv", rates)
    found = reserves(write("model.toml", HEAD + 'rates = "rates.csv"'))
    assert (found.annuities["alive"], found.insurances["dead"]) == pytest.approx((1.72, 0.08 + 0.45 * 0.64))


@pytest.mark.parametrize(
    ("text", "rates", "message"),
    [
        ('rates = "rates.csv"', "60,a,b,0.1", "a to b: has no rate at age 61"),
        ('rates = "rates.csv"', "60,a,b,0.1\n60,a,b,0.2", "row 3, column age: a to b is given twice"),
        ('rates = "rates.csv"', "60,a,b,0.1\n61,a,b,-0.2", "row 3, column probability"),
        ('rates = "rates.csv"', "60,a,b,0.1\n61,a,b,0.7\n60,a,c,0.1\n61,a,c,0.7", "state a, age 61: .* sum to 1.4"),
        (DEATH + 'force = 0.1\n[[annuity]]\nstate = "alvie"', "", r"annuity\[1\]: .* Did you mean alive"),
        (DEATH + 'force = 0.1\n[[insurance]]\nto = "alive"', "", "a move that no transition makes"),
        (DEATH + 'force = 0.1\n[premium]\nstate = "alive"\nyears = 3', "", "premium: runs past the term"),
        ('rates = "rates.csv"', "60,healthy,sick,0.1\n60,sik,dead,0.1", "start: .* check the states' spelling"),
        ('rates = "rates.csv"', "60,off,on,0.1\n60,on,off,0.1", "start: could be off or on"),
        (DEATH + "force = 0.1\nprobability = 0.1", "", r"transition\[1\]: needs one of"),
        ('time = "continuous"\n' + DEATH + "probability = 0.1", "", "is for yearly time"),
    ],
)
def test_refusals(text, rates, message, write):
    write("rates.csv", "age,from,to,probability\n" + rates)
    with pytest.raises(InputError, match=f"model.toml.*{message}"):
        reserves(write("model.toml", HEAD + text))


def test_lives_cut_off_are_pointed_out():
    with pytest.warns(InputWarning, match="stops at age 121"):
        reserves(Model(age=60, interest=0.01, transition=life(force=0.01)))

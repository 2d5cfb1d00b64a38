"""Every assumption behind a result, in plain words."""

from riskpath.retire.plan import Flow, Plan
from riskpath.retire.problem import problem_of


def assumptions(plan: Plan) -> dict[str, str]:
    problem = problem_of(plan.without_help())
    life, market = problem.life, plan.market
    stated = {
        "You": f"aged {plan.age}, with savings of {plan.wealth:,.0f} before this year's income",
        "Income": _flows(plan.income, life.ages),
        "Expenses": _flows(plan.expense, life.ages),
        "Mortality": f"{life.description}. You can expect to live to {plan.age + life.expectancy()[0]:.1f}; "
        f"the plan runs to {life.ages[-1]}",
        "Market": f"after inflation, {market.description}. Each year's return is independent of the last",
        "Fees": f"{market.fee * 100:.4g}% of savings a year" if market.fee else "none",
        "Risk aversion": f"{plan.risk_aversion:g}. A coin toss between spending 10% more and 10% less feels like "
        f"a sure cut of {_cost_of_coin_toss(plan):.1%}",
        "Time preference": f"{plan.time_preference * 100:.4g}% a year" if plan.time_preference else "none",
        "Bequest": "no wish to leave money",
        "Outside help": "none",
        "Money": "in today's prices, before tax. Income arrives and spending is paid at the start of each year, "
        "with no borrowing or short sales",
    }
    if plan.bequest:
        stated["Bequest"] = f"an estate counts as {plan.bequest:g} more years of spending"
        if plan.bequest_threshold:
            stated["Bequest"] += f", once your own spending is above {plan.bequest_threshold:,.0f}"
    if plan.subsistence:
        stated["Outside help"] = f"tops spending up to {plan.subsistence:,.0f} once the money is gone"
    return stated


def _flows(flows: tuple[Flow, ...], ages: range) -> str:
    def describe(flow: Flow) -> str:
        paid = flow.during(ages)
        end = "for life" if paid[-1] == ages[-1] else f"to {paid[-1]}"
        when = f"at {paid[0]}" if len(paid) == 1 else f"a year from {paid[0]} {end}"
        return f"{flow.amount:,.0f} {when}" + (f" ({flow.name})" if flow.name else "")

    return "; ".join(map(describe, flows)) or "none"


def _cost_of_coin_toss(plan: Plan) -> float:
    utility = problem_of(plan.without_help()).utility(1.0)
    return 1 - float(utility.inverse((utility(1.1) + utility(0.9)) / 2))

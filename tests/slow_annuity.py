"""The contract restated in plain Python, one policy and one scenario at a time. It shares no code with the product."""

import math

RIDERS = ("gmdb", "gmab", "gmwb")


def gompertz_hazard(age):
    """From birth to an exact age, at a constant force within each year of age."""
    whole = math.floor(age + 1e-9)
    at = [math.exp((x - 88) / 9) for x in (whole, whole + 1)]
    return at[0] + (age - whole) * (at[1] - at[0])


def project(policy, returns, dt, lapses, dynamic, charges, expense):
    """A dictionary of flows for each step. `returns` has each step's return by fund."""
    account, lives, result = policy["account_value"], policy["count"], []
    bases = {rider: policy[rider] or 0.0 for rider in RIDERS}
    amount = policy["withdrawal"] or 0.0
    level_base = policy["gmwb"] and policy["lifetime"] and not policy["gmwb_runs_down"]
    income_rate = policy["withdrawal_rate"] or (amount / policy["gmwb"] if level_base else 0)
    paid_for = next((rider for rider in ("gmwb", "gmab") if policy[rider]), "gmdb")
    for step, by_fund in enumerate(returns):
        start, end = step * dt, (step + 1) * dt
        flows = dict.fromkeys([*RIDERS, "surrender_charges"], 0.0)
        spent = policy["gmwb"] and not policy["lifetime"] and not bases["gmwb"]
        if policy["gmwb"] and not account:
            bases["gmdb"] = 0
        account *= sum(policy[fund] * (1 + gain) for fund, gain in by_fund.items())
        flows["expenses"] = (
            lives * dt * (expense["per_policy"] * (1 + expense["inflation"]) ** end + expense["of_account"] * account)
        )
        if policy["fee_on"] == "base" or spent:
            base_fee = account * (1 - math.exp(-policy["base_fee"] * dt))
            rider_fee = min(account - base_fee, bases[paid_for] * (1 - math.exp(-policy["rider_fee"] * dt)))
        else:
            rate = policy["base_fee"] + policy["rider_fee"]
            base_fee, rider_fee = (
                account * (1 - math.exp(-rate * dt)) * policy[fee] / rate for fee in ("base_fee", "rider_fee")
            )
        account = max(account - base_fee - rider_fee, 0)
        flows["base_fees"], flows["rider_fees"] = lives * base_fee, lives * rider_fee

        year = math.floor(policy["duration_years"] + start + 1e-9)
        anniversary = math.floor(policy["duration_years"] + end + 1e-9) > year
        growing = [rider for rider in RIDERS if policy[rider] and policy["age"] + end <= policy["stop_age"] + 1e-9]
        has_income = policy["gmwb"] and start >= policy["withdrawal_start_years"] - 1e-9
        for rider in growing:
            if rider != "gmwb" or not has_income or policy["rollup_during_withdrawals"]:
                bases[rider] *= (1 + (policy["gmdb_rollup"] if rider == "gmdb" else policy["rollup"])) ** dt

        deaths = lives * (1 - math.exp(gompertz_hazard(policy["age"] + start) - gompertz_hazard(policy["age"] + end)))
        flows["gmdb"] = deaths * max(bases["gmdb"] - account, 0)
        lives -= deaths

        if has_income:
            amount = max(amount, income_rate * bases["gmwb"])
            due = amount * dt if policy["lifetime"] else min(amount * dt, bases["gmwb"])
            flows["gmwb"] = lives * max(due - account, 0)
            if due:
                for rider in ("gmdb", "gmab"):
                    bases[rider] *= 1 - due / account if account > due else 0
            account = max(account - due, 0)
            if not level_base:
                bases["gmwb"] = bases["gmwb"] - due if bases["gmwb"] > due + 1e-9 else 0

        pays_on = policy["gmwb"] and (policy["lifetime"] or bases["gmwb"] > 0)
        for rider in growing:
            if anniversary and policy["ratchet"] and (rider != "gmwb" or pays_on):
                bases[rider] = max(bases[rider], account)

        if policy["term_years"] and end >= policy["term_years"] - 1e-9:
            flows["gmab"], lives = lives * max(bases["gmab"] - account, 0), 0
        elif policy["gmwb"] and not account:
            lives = lives if pays_on else 0
        else:
            rate = 1 - (1 - lapses[min(year, len(lapses) - 1)]) ** dt
            if dynamic and max(bases.values()):
                rate *= min(1, max(0.5, 1 - 1.25 * (max(bases.values()) / account - 1.1))) if account else 0.5
            flows["surrender_charges"] = lives * rate * account * (charges[year] if year < len(charges) else 0)
            lives *= 1 - rate
        result.append(flows)
    return result

"""The sheets that go beside the main table in a workbook."""

from typing import Any

_SCORE_COLUMNS = (
    "spend_now",
    "cost_per_year",
    "efficiency",
    "run_out_probability",
    "run_out_age",
    "bad_case_spending",
    "bad_case_age",
)


def further_sheets(summary: dict[str, Any]) -> dict[str, dict[str, list[Any]]]:
    """Lay out the scores and the assumptions, as columns by sheet.

    Parameters
    ----------
    summary
        The `summary()` of any advice or learned policy. It is scored in a last row, named `advice`.
    """
    rows = summary["rules"] | {"advice": summary}
    scores = {column: [row.get(column) for row in rows.values()] for column in _SCORE_COLUMNS}
    stated = summary["assumptions"]
    return {
        "Rules": {"rule": list(rows), **scores},
        "Assumptions": {"item": list(stated), "detail": list(stated.values())},
    }

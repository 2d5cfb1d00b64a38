import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskpath import InputError
from riskpath.files.dates import parse_dates

FORMS = ["%Y-%m-%d", "%Y/%m/%d 00:00:00", "%Y%m%d", "%d.%m.%Y", "%m/%d/%Y", "%m/%d/%y", "%d-%b-%y", "%B %d, %Y"]


def parse(*texts, day_first=None):
    return parse_dates(texts, lambda row: f"row {row + 1}", day_first).tolist()


@given(st.lists(st.dates(datetime.date(1961, 1, 1), datetime.date(2060, 12, 31))), st.sampled_from(FORMS))
def test_any_form_reads_back_once_one_row_shows_the_order(dates, form):
    dates = [*dates, datetime.date(2024, 12, 31)]
    assert parse(*(date.strftime(form) for date in dates)) == dates


def test_other_spellings():
    assert parse("45657", "31. Dez. 2024", "") == [datetime.date(2024, 12, 31)] * 2 + [None]
    assert parse("01/02/2024", day_first=True) == [datetime.date(2024, 2, 1)]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["01/01/2024", "01/02/2024"], "row 2: .* could have the day or the month first"),
        (["13/01/2024", "01/13/2024"], "row 2: .* does not fit the order"),
        (["2023-02-29"], "is not a date"),
    ],
)
def test_refusals(texts, message):
    with pytest.raises(InputError, match=message):
        parse(*texts)

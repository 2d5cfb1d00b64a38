"""US law on required distributions: the age at which they start, and what the balance is divided by."""

# The Uniform Lifetime Table of IRS Publication 590-B, in force from 2022.
_FIRST_TABLE_AGE = 72
_DIVISORS = (
    "27.4 26.5 25.5 24.6 23.7 22.9 22.0 21.1 20.2 19.4 18.5 17.7 16.8 16.0 15.2 14.4 13.7 12.9 12.2 11.5 10.8 10.1 "
    "9.5 8.9 8.4 7.8 7.3 6.8 6.4 6.0 5.6 5.2 4.9 4.6 4.3 4.1 3.9 3.7 3.5 3.4 3.3 3.1 3.0 2.9 2.8 2.7 2.5 2.3 2.0"
)
IRS_DIVISORS = {age: float(divisor) for age, divisor in enumerate(_DIVISORS.split(), _FIRST_TABLE_AGE)}

_START_AGE_BY_FIRST_BIRTH_YEAR = {1960: 75, 1951: 73}
LAST_BIRTH_YEAR_UNDER_OLDER_LAW = 1949
"""Some of those born in this year, and all born before it, started at 70 and a half."""


def irs_start_age(birth_year: int) -> int:
    """Find the age reached in the first year for which a distribution is required.

    Parameters
    ----------
    birth_year
        The account owner's. Those born before July 1949 started at 70 and a half, under an older table. All of
        them had reached 72 when today's table came into force, so they are given its first age.

    Examples
    --------
    >>> [irs_start_age(year) for year in (1950, 1951, 1959, 1960)]
    [72, 73, 73, 75]
    """
    for first_birth_year, age in _START_AGE_BY_FIRST_BIRTH_YEAR.items():
        if birth_year >= first_birth_year:
            return age
    return _FIRST_TABLE_AGE

"""What happens in a retirement, and how it is valued: statuses, accounts, tax, the year and utility."""

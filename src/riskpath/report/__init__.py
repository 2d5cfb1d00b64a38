"""Results in plain words: one description of each, shown in the terminal or as a page that opens offline.

The pages are in `retirement` and `annuities`, apart, so that neither pays for the other's imports.
"""

from riskpath.report.page import Page, write_page

__all__ = ["Page", "write_page"]

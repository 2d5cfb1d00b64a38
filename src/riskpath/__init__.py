"""Learns financial decisions under risk and says how good they are."""

from riskpath.errors import InputError, InputWarning
from riskpath.files.disk import TableFile

__version__ = "0.2.0"

__all__ = ["InputError", "InputWarning", "TableFile", "__version__"]

"""The examples in `help()` run, and print what they say."""

import doctest
import importlib
from pathlib import Path

import pytest

from riskpath import retire

ROOT = Path(retire.__file__).parent
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in sorted(ROOT.rglob("*.py"))
    if ">>>" in path.read_text("utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_examples(name):
    failed, attempted = doctest.testmod(importlib.import_module(f"riskpath.retire.{name}"))
    assert (failed, attempted > 0) == (0, True)

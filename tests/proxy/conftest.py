from pathlib import Path
from types import SimpleNamespace

import pytest

from riskpath import proxy, va

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="session")
def stored():
    """A block and basis, with a proxy of today's contract rules and one that the first release saved."""
    path = STORED / "proxy-rules-2.safetensors"
    return SimpleNamespace(
        first_release=STORED / "proxy-format-1.safetensors",
        path=path,
        model=proxy.load(path),
        block=STORED / "block.csv",
        basis=va.load_basis(STORED / "basis.toml"),
    )

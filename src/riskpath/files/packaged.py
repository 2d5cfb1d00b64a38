"""Data files that other packages ship."""

import importlib.util
from pathlib import Path


def package_file(package: str, relative: str) -> Path:
    """Found without importing the package, which for arch and pymort takes longer than a whole plan."""
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"riskpath needs the {package} package: pip install {package}")
    return Path(spec.origin).parent / relative

"""The one training loop: short rounds, with figures, progress and a checkpoint between them."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeAlias

import numpy as np

from riskpath.arrays import Array
from riskpath.errors import InputError, warn
from riskpath.files.disk import PathLike, check_writable
from riskpath.files.models import SavedModel, load_model, save_model
from riskpath.parallel import Figures, Progress, serial_blas

Arrays: TypeAlias = dict[str, Array]

_CHECKPOINT = "training checkpoint"
_FINGERPRINT_SCHEME = "0.1.0"
"""The release whose checkpoints first bore these fingerprints. Changing it would disown every one of them."""


class Learner(Protocol):
    rounds: int

    def start(self, random: np.random.Generator) -> Arrays: ...

    def advance(self, state: Arrays, index: int, random: np.random.Generator) -> Arrays: ...


@dataclass(frozen=True, eq=False)
class Training:
    state: Arrays
    curve: list[Figures]
    """The figures before training and after each round."""
    resumed_at: int


@dataclass(frozen=True)
class CachedCheckpoint(os.PathLike[str]):
    """A checkpoint that the user did not ask for. If it cannot be read or written, training goes on without it."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__


def fingerprint(*inputs: object) -> str:
    """Name a run by everything that its result depends on.

    Parameters
    ----------
    inputs
        Values whose `repr` is complete and stable. The release is not among them, so that a checkpoint outlives an
        upgrade. A caller whose results change must add a revision of its own.
    """
    return hashlib.sha256(repr((_FINGERPRINT_SCHEME, *inputs)).encode()).hexdigest()[:32]


def train(
    learner: Learner,
    measure: Callable[[Arrays], Figures],
    seed: int,
    run: str,
    checkpoint: PathLike | None = None,
    progress: Progress | None = None,
) -> Training:
    """Train in rounds. Each has random numbers of its own, so a resumed run ends where an unbroken one would.

    Parameters
    ----------
    learner
        Gives the first state, and advances it by a round.
    measure
        Gives the figures for a state, before training and after each round.
    seed
        For all of the random numbers.
    run
        The `fingerprint` of everything that determines the result. Only a checkpoint that bears it is resumed.
    checkpoint
        A file to resume from, and to write after each round.
    progress
        Told the rounds done, their total and the latest figures.
    """
    saved = None if checkpoint is None else _resume(checkpoint, run)
    if saved is None:
        state = learner.start(np.random.default_rng([seed, 0]))
        curve = [measure(state)]
    else:
        state, curve = dict(saved.arrays), list(saved.details["curve"])
    resumed_at = len(curve) - 1
    with serial_blas():
        for index in range(resumed_at, learner.rounds):
            state = learner.advance(state, index, np.random.default_rng([seed, 1, index]))
            curve.append(measure(state))
            if checkpoint is not None and not _keep(state, curve, run, checkpoint):
                checkpoint = None
            if progress is not None:
                progress(index + 1, learner.rounds, curve[-1])
    return Training(state, curve, resumed_at)


def _resume(checkpoint: PathLike, run: str) -> SavedModel | None:
    """What this run saved earlier; None if it must start afresh."""
    try:
        check_writable(checkpoint)
        if not Path(checkpoint).exists():
            return None
        saved = load_model(checkpoint, _CHECKPOINT)
        if saved.details["run"] != run:
            raise InputError(
                "is from a run with other inputs or settings, or one whose result has changed in this release. "
                "Delete it, or name another file.",
                str(checkpoint),
            )
    except (InputError, OSError):
        if not isinstance(checkpoint, CachedCheckpoint):
            raise
        warn(f"the progress kept in {checkpoint} cannot be used, so training starts afresh.")
        return None
    return saved


def _keep(state: Arrays, curve: list[Figures], run: str, checkpoint: PathLike) -> bool:
    """Save the progress so far, and say whether that could be done."""
    try:
        save_model(SavedModel(_CHECKPOINT, state, {"run": run, "curve": curve}), checkpoint)
    except (InputError, OSError):
        if not isinstance(checkpoint, CachedCheckpoint):
            raise
        warn(f"an interrupted run cannot resume, as {checkpoint} cannot be written.")
        return False
    return True

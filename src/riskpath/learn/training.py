"""The one training loop: short rounds, with figures, progress and a checkpoint between them."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeAlias

import numpy as np

from riskpath import __version__
from riskpath.arrays import Array
from riskpath.errors import InputError
from riskpath.files.disk import PathLike, check_writable
from riskpath.files.models import SavedModel, load_model, save_model
from riskpath.parallel import Figures, Progress, serial_blas

Arrays: TypeAlias = dict[str, Array]

_CHECKPOINT = "training checkpoint"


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


def fingerprint(*inputs: object) -> str:
    """Names a run by everything that its result depends on."""
    return hashlib.sha256(repr((__version__, *inputs)).encode()).hexdigest()[:32]


def train(
    learner: Learner,
    measure: Callable[[Arrays], Figures],
    seed: int,
    run: str,
    checkpoint: PathLike | None = None,
    progress: Progress | None = None,
) -> Training:
    """Each round has random numbers of its own, so a resumed run ends exactly where an unbroken one would."""
    if checkpoint is not None:
        check_writable(checkpoint)
    if checkpoint is not None and Path(checkpoint).exists():
        saved = load_model(checkpoint, _CHECKPOINT)
        if saved.details["run"] != run:
            raise InputError(
                "is from a run with other inputs, settings or riskpath version. Delete it, or name another file.",
                str(checkpoint),
            )
        state, curve = dict(saved.arrays), list(saved.details["curve"])
    else:
        state = learner.start(np.random.default_rng([seed, 0]))
        curve = [measure(state)]
    resumed_at = len(curve) - 1
    with serial_blas():
        for index in range(resumed_at, learner.rounds):
            state = learner.advance(state, index, np.random.default_rng([seed, 1, index]))
            curve.append(measure(state))
            if checkpoint is not None:
                save_model(SavedModel(_CHECKPOINT, state, {"run": run, "curve": curve}), checkpoint)
            if progress is not None:
                progress(index + 1, learner.rounds, curve[-1])
    return Training(state, curve, resumed_at)

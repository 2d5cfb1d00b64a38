"""The deep Q-learner's settings, apart from it so that naming them imports no JAX."""

from typing import Annotated

from pydantic import Field

from riskpath.files.specification import Number, Share, Specification, Whole, between

_Chance = Annotated[Number, between(1e-6, 1)]


class QSettings(Specification):
    hidden: tuple[Annotated[Whole, between(1, 1024)], ...] = Field(default=(32, 32), max_length=8)
    """Units in each layer before the last."""
    steps: Annotated[Whole, between(1, 10**9)] = 8_192_000
    """Moves in all. They are rounded up to whole rounds."""
    tables: Annotated[Whole, between(1, 65_536)] = 1024
    """Games played at once, and so moves for each update."""
    batch: Annotated[Whole, between(1, 65_536)] = 1024
    memory: Annotated[Whole, between(1, 10**7)] = 100_000
    learning_rate: _Chance = 0.003
    anneal: bool = True
    """Whether the learning rate falls to nothing along half a cosine."""
    discount: Share = 1.0
    exploration: tuple[_Chance, _Chance] = (1.0, 0.5)
    """The first and the last chance of a random move."""
    exploration_decay: Share | None = None
    """Its factor for each episode. Unless given, it falls steadily over the whole run."""
    target_rate: _Chance = 0.01
    """How far the target network moves to the other at each update."""
    double: bool = True

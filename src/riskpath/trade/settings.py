"""Everything that a trader is told: what it may do, what that costs, and how it learns."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from riskpath.errors import InputError
from riskpath.files.specification import AnyCase, Number, Specification, Whole, between

Cost = Annotated[Number, between(0, 0.09, rate=True)]
_Rate = Annotated[Number, between(-0.1, 0.5, rate=True)]
_USUAL_COMMITTEE = {"rrl": 16, "sdr": 16, "q": 3, "forecast": 1}


class Settings(Specification):
    method: Annotated[Literal["rrl", "sdr", "q", "forecast"], AnyCase] = "rrl"
    objective: Annotated[Literal["sharpe", "downside", "profit", "utility"], AnyCase] = "sharpe"
    short: bool = False
    cost: Cost = 0.001
    """Paid on each unit of position changed."""
    cash_rate: _Rate | None = None
    """Yearly. Unless given, cash earns what the prices' own cash column does, or else nothing."""
    borrow_rate: Annotated[Number, between(0, 1, rate=True)] = 0.0
    """Yearly, on a short position."""
    delay: Annotated[Whole, between(0, 100)] = 0
    """Bars from a decision to its execution."""
    training: Annotated[Literal["staged", "batch", "online"], AnyCase] = "staged"
    """For `rrl`."""
    recurrent: bool = True
    """For `sdr`: whether the gradient follows an action's effect on later ones."""
    lags: Annotated[Whole, between(0, 64)] = 1
    spans: tuple[Annotated[Whole, between(2, 1024)], ...] = Field(default=(4, 8, 16, 32, 64, 128), max_length=16)
    hidden: Annotated[Whole, between(0, 64)] = 0
    committee: Annotated[Whole, between(1, 256)] | None = None
    weight_decay: Annotated[Number, between(0, 10)] = 0.01
    epochs: Annotated[Whole, between(1, 5000)] = 60
    step: Annotated[Number, between(0, 1)] = 0.003
    """For online training, as is `declining`."""
    declining: bool = False
    risk_aversion: Annotated[Number, between(0, 50)] = 3.0
    refit: Annotated[Whole, between(1, 10**8)] | None = None
    """Bars between fits. Unless given, each comes when the history has grown by a tenth."""
    window: Annotated[Whole, between(50, 65_536)] = 65_536
    """The most bars that a fit looks back."""

    @field_validator("spans", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key, used in (
            ("training", self.method == "rrl"),
            ("recurrent", self.method == "sdr"),
            ("hidden", self.method != "forecast"),
            ("committee", self.method != "forecast"),
            ("step", self.training == "online"),
            ("declining", self.training == "online"),
            ("risk_aversion", self.objective == "utility"),
        ):
            if not used and getattr(self, key) != type(self).model_fields[key].default:
                needs = {
                    "step": "online training",
                    "declining": "online training",
                    "risk_aversion": "the utility objective",
                }
                raise InputError(
                    f"applies only to {needs[key]}."
                    if key in needs
                    else f"does not apply to the method {self.method}.",
                    key,
                )
        if self.training == "online" and self.step * self.weight_decay >= 0.5:
            raise InputError("times weight_decay must be under 0.5, or the weights swing ever wider.", "step")
        return self

    @property
    def members(self) -> int:
        return self.committee or _USUAL_COMMITTEE[self.method]

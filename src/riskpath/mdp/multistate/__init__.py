"""Multi-state models: annuities, insurances, premiums and reserves as a value function."""

from riskpath.mdp.multistate.model import Model, example_model
from riskpath.mdp.multistate.model_file import load_model
from riskpath.mdp.multistate.reserves import Reserves, reserves

__all__ = ["Model", "Reserves", "example_model", "load_model", "reserves"]

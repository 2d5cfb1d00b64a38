"""A neural proxy of any cash-flow model, and the nested projections that it makes quick."""

from riskpath.parallel import Workers
from riskpath.proxy.exports import Comparison, Prediction, fit, predict, validate
from riskpath.proxy.model import Proxy, load
from riskpath.proxy.studies.cash_flows import CashFlowTest, cash_flow_test
from riskpath.proxy.studies.distribution import Nested
from riskpath.proxy.studies.forecasting import Forecast, forecast
from riskpath.proxy.studies.hedging import Hedge, hedge
from riskpath.proxy.studies.learning import train
from riskpath.proxy.studies.nesting import brute_force, least_squares, nested
from riskpath.proxy.studies.valuation import Valuation, value, value_files
from riskpath.proxy.training import Training
from riskpath.proxy.validation import Validation

__all__ = [
    "CashFlowTest",
    "Comparison",
    "Forecast",
    "Hedge",
    "Nested",
    "Prediction",
    "Proxy",
    "Training",
    "Validation",
    "Valuation",
    "Workers",
    "brute_force",
    "cash_flow_test",
    "fit",
    "forecast",
    "hedge",
    "least_squares",
    "load",
    "nested",
    "predict",
    "train",
    "validate",
    "value",
    "value_files",
]

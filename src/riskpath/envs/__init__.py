"""Gymnasium environments on the product's own dynamics. Importing this registers them."""

try:
    import gymnasium
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("riskpath.envs needs Gymnasium: pip install 'riskpath[gym]'", name=error.name) from None

from riskpath.envs.retirement import score_retirement

for _name, _module in (("Retirement", "retirement"), ("Trading", "trading"), ("Exit", "trading")):
    gymnasium.register(
        f"riskpath/{_name}-v0",
        f"riskpath.envs.{_module}:{_name}Env",
        vector_entry_point=f"riskpath.envs.{_module}:{_name}VectorEnv",
    )

__all__ = ["score_retirement"]

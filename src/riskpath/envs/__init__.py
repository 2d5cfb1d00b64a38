"""Gymnasium environments on the product's own dynamics. Importing this registers them."""

from riskpath.errors import needing

with needing("gym", "riskpath.envs"):
    import gymnasium

    from riskpath.envs.retirement import score_retirement

for _name, _module in (("Retirement", "retirement"), ("Trading", "trading"), ("Exit", "trading")):
    gymnasium.register(
        f"riskpath/{_name}-v0",
        f"riskpath.envs.{_module}:{_name}Env",
        vector_entry_point=f"riskpath.envs.{_module}:{_name}VectorEnv",
    )

__all__ = ["score_retirement"]

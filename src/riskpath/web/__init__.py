"""The retirement planner as a private local page."""

from riskpath.errors import needing

with needing("web", "riskpath serve"):
    from riskpath.web.app import create_app, serve

__all__ = ["create_app", "serve"]

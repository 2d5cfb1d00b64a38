"""Policies that are learned from simulated lives, without sight of the optimum."""

"""The exact optimum, by backward induction."""

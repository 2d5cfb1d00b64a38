"""Networks and the training loop that every learner shares. Nothing here imports JAX until it is called."""

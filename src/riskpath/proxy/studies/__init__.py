"""What is done with a proxy and a market: these modules join the proxy to the annuity engine."""

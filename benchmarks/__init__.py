"""Measures the figures in docs/figures.md, each beside a peer. `./dev bench` runs them."""

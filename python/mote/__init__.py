"""Diffusion models, state-space filters and MCMC."""

"""Estimates and imputations, from a sample, a register and the links between them."""

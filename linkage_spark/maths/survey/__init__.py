"""Estimation from a sample whose links to a register are uncertain."""

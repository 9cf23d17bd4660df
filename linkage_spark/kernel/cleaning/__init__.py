"""Cleaning gives each value one spelling, so that comparators and keys see the same text."""

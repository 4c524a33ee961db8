"""Gauss–Radau steps of order 15, for few bodies."""

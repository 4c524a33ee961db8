"""Gauss–Radau steps of order 15, for few bodies, and the tracers that follow their paths."""

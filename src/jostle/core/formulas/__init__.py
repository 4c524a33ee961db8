"""Typed formulas: parsed against a list of what is allowed, differentiated, and interpreted."""

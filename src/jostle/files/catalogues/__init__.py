"""Catalogues of orbits whose layouts are known."""

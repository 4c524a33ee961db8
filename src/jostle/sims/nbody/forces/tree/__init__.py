"""Gravity and Coulomb's force in O(N), by fast multipoles over a dual tree walk."""

"""Solutions of the lattice's wave equation: by normal modes, or by steps."""

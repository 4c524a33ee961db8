"""Solutions of the heat equation: spectral, or by implicit steps."""

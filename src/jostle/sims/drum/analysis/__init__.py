"""A drum's modes and its sound."""

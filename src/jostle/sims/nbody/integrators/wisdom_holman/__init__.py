"""The Wisdom–Holman map, for planets and tracers about one dominant mass."""

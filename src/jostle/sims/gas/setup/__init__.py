"""Ways to place particles."""

"""Orbits and dates: elements, primaries, and bodies that were placed for another moment."""

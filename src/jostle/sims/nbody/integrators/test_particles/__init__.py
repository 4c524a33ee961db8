"""Bodies on steps of their own, behind the few that act on them."""

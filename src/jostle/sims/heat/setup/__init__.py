"""From what a caller gives to arrays over the cells."""

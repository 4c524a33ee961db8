"""The fast multipole method (Greengard and Rokhlin 1987; Dehnen 2002), in O(N)."""

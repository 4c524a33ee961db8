"""The leapfrog with individual steps, for more bodies than the direct sum can take."""

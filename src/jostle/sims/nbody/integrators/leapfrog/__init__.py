"""The leapfrog: at a fixed step, at an adaptive one, and on the GPU."""

"""The leapfrog: at a fixed step, at an adaptive one, at individual ones, and on the GPU."""

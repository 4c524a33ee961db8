"""The tiled direct sum (Nyland, Harris and Prins 2007) and the leapfrog on a GPU, by wgpu."""

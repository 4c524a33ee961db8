"""The direct sum and the leapfrog on a graphics card, through wgpu."""

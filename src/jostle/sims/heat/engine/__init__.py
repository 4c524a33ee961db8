"""Solutions of the cells' equations: at any time in one go, or by Crank–Nicolson's steps."""

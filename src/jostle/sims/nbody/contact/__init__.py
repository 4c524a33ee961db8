"""Hard contact between bodies, and with walls: continuous collision detection and impulses."""

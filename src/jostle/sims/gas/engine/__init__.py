"""Event-driven molecular dynamics of hard discs and spheres (Alder and Wainwright 1959)."""

"""How the drum is shown and handled."""

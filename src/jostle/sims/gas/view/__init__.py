"""How the gas is shown and handled."""

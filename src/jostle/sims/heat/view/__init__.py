"""How a rod or a plate is shown and handled."""

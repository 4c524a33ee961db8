"""How the bodies are shown and handled."""

"""The web app, and the live sessions behind it."""

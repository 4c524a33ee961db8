"""The ``jostle`` command."""

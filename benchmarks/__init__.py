"""Times jostle beside its peers. Run it with ``python3 dev.py bench`` on an idle machine."""

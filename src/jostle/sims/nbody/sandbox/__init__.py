"""Editing bodies by hand in the lab, and drawing their fields."""

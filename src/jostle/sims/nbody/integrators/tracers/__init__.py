"""Tracers on steps of their own, behind the bodies that pull on them."""

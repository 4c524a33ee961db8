"""A close group's own motion, which a method for many bodies hands over for one of its steps."""

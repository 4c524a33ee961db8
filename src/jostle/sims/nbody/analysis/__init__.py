"""What is measured of the bodies: totals, the functions of formulas, and chaos."""

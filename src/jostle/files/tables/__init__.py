"""From the cells of a text table or a workbook to a simulation."""

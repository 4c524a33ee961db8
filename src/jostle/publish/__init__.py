"""The lab as a site of static files."""

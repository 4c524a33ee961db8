"""What is measured in a gas."""

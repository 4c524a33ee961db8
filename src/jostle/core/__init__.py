"""What every simulation is made of. Nothing here names a simulation."""

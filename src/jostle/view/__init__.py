"""How a simulation is shown and handled. Nothing here names one."""

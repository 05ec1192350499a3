"""Web registers: training and measuring each tier, and the CNN."""

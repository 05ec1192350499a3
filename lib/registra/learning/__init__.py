"""What all models share: their interface, training, self-training and metrics."""

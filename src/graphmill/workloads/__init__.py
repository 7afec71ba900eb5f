"""What joins steps, algorithms, models and training."""

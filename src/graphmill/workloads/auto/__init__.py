"""The step `auto`, and the estimates that it shares with the tuner."""

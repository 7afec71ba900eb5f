"""Features, labels and masks. Each is fitted once and then applied to Arrow batches, in either engine."""

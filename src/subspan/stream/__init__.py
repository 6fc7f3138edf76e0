"""Following clusters from batch to batch."""

"""Array algebra: arrays in, arrays out."""

"""The estimators: they validate, call a method and store its result."""

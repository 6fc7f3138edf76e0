"""Methods for views with gaps."""

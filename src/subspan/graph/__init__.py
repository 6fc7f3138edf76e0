"""Graphs over samples, and cutting them into clusters."""

"""Numeric views of images and text."""

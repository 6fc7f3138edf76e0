"""Numeric views of images and text."""

from subspan.features.encoder import encode
from subspan.features.extractors import Extractors, fit_extractors
from subspan.features.images import gabor, intensity, lbp, local_contrast, pixels, scattering
from subspan.features.text import tfidf

__all__ = [
    "Extractors",
    "encode",
    "fit_extractors",
    "gabor",
    "intensity",
    "lbp",
    "local_contrast",
    "pixels",
    "scattering",
    "tfidf",
]

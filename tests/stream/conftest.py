import numpy as np
import pytest


class Source:
    """Fresh rows of Gaussian classes whose centres are about `gap` deviations apart."""

    def __init__(self, width, seed=0, gap=14):
        self.rng = np.random.default_rng(seed)
        grid = gap * np.column_stack(np.divmod(np.arange(9), 3)) @ np.eye(2, width)
        scattered = self.rng.normal(size=(9, width)) * max(0.5, gap / np.sqrt(2 * width))
        self.centres = grid if width < 8 else scattered

    def __call__(self, *sizes):
        self.classes = np.repeat(np.arange(len(sizes)), sizes)
        return self.rng.normal(self.centres[self.classes])


@pytest.fixture
def source():
    return Source


@pytest.fixture
def writer():
    """Texts of six words of their topic and five that all topics use."""
    rng = np.random.default_rng(0)
    words = np.array(["".join(letters) for letters in rng.choice(list("bdfgklmnprstvz"), (300, 7))])

    def write(*sizes):
        topics = np.repeat(np.arange(len(sizes)), sizes)
        picks = [
            np.append(100 + 20 * topic + rng.integers(20, size=6), rng.integers(100, size=5))
            for topic in topics
        ]
        return np.array([" ".join(words[some]) for some in picks], object)

    return write

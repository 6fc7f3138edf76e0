"""Small inputs whose right clustering is plain."""

import numpy as np
from sklearn.datasets import make_circles, make_moons

from subspan.datasets import make_counts


def _groups(sizes, seed):
    rng = np.random.default_rng(seed)
    return rng, rng.permutation(np.repeat(np.arange(len(sizes)), sizes))


def blobs(sizes, width, spread, seed=0):
    rng, truth = _groups(sizes, seed)
    return spread * rng.standard_normal((len(sizes), width))[truth] + rng.standard_normal(
        (len(truth), width)
    ), truth


def around(centres, sizes, seed=0):
    rng, truth = _groups(sizes, seed)
    return rng.normal(np.array(centres, float)[truth]), truth


def answers(truth, width, error, seed=0):
    """Yes-or-no columns, each of which says yes to one class, some of them wrongly."""
    flipped = np.random.default_rng(seed).random((len(truth), width)) < error
    return 1.0 * ((np.arange(width) % (truth.max() + 1) == truth[:, None]) != flipped)


def _beside(make, rows, truth):
    return [rows, make(np.random.default_rng(1), truth)], truth


def _with_cell(rows, truth, value):
    rows = rows.astype(float)
    rows[2, 7] = value
    return rows, truth


_FOUR = blobs([70] * 4, 40, 0.9)
_FAINT = blobs([80] * 3, 40, 0.2)
PLAIN = {
    "one column": around([[0], [11], [22]], [150, 40, 60]),
    "two columns": around([[0, 0], [8, 0], [0, 8], [8, 8]], [90] * 4),
    "one telling column of five": around([[0] * 5, [0, 0, 11, 0, 0]], [35, 30]),
    "a dozen wide rows": blobs([6, 6], 800, 1),
    "a few wide rows, unevenly": blobs([30, 6], 2000, 1),
    "a small far group": around([[0, 0, 0], [11, 0, 0], [5, 28, 0]], [400, 400, 9]),
    "a small group among many columns": blobs([250, 250, 9], 40, 2),
    "very uneven groups": blobs([700, 90, 50, 30], 20, 2),
    "many small groups": blobs([12] * 25, 80, 1),
    "half moons": make_moons(400, noise=0.05, random_state=1),
    "rings": make_circles(500, noise=0.04, factor=0.5, random_state=1),
    "a large offset": (_FOUR[0].astype(float) + 1e9, _FOUR[1]),
    "large whole numbers": (np.rint(5 * blobs([70] * 4, 9, 3)[0]).astype(np.int64) + 10**12, _FOUR[1]),
    "a constant column": (np.column_stack([_FOUR[0], np.full(280, 5e6)]), _FOUR[1]),
    "a wild cell": _with_cell(*_FOUR, 1e7),
    "a negative count": _with_cell(*make_counts(150, 3), -2),
    "a column of noise beside": _beside(lambda rng, truth: rng.random((280, 1)), *_FOUR),
    "wide noise beside": _beside(lambda rng, truth: rng.exponential(size=(280, 300)), *_FOUR),
    "a random category beside": _beside(lambda rng, truth: np.eye(3)[rng.integers(3, size=280)], *_FOUR),
    "answers beside faint measurements": _beside(lambda rng, truth: answers(truth, 12, 0.02), *_FAINT),
    "a few answers, often repeated": (answers(np.arange(900) % 3, 9, 0.02), np.arange(900) % 3),
}

NOISE = {
    "gaussian": lambda rng: rng.standard_normal((250, 8)),
    "one column": lambda rng: rng.standard_normal((300, 1)),
    "uniform": lambda rng: rng.random((350, 2)),
    "skewed": lambda rng: rng.gamma(0.7, size=(300, 12)),
    "heavy tails": lambda rng: rng.standard_t(2, (300, 25)),
    "correlated": lambda rng: rng.standard_normal((300, 3)) @ rng.random((3, 30)) + rng.random((300, 30)),
    "rare counts": lambda rng: rng.poisson(0.15, (300, 40)),
    "ratings": lambda rng: rng.integers(5, size=(600, 3)),
    "coins": lambda rng: rng.integers(2, size=(500, 4)),
    "few wide rows": lambda rng: rng.lognormal(size=(30, 1500)),
}

"""A Gaussian subspace per cluster and view, which labels most rows of a large input without a search."""

from dataclasses import dataclass

import numpy as np

from subspan.arrays import Array, squared_norms
from subspan.blocks import map_blocks, row_blocks
from subspan.cluster.embed import Embedding

_RANK = 10
_FITTED_ROWS = 600
_TOLERATED_DISAGREEMENT = 0.005
_SEARCH_COST = 10_000
"""Of a vote among the anchors, in inner products."""
_CACHED_CELLS = 2**17


@dataclass(frozen=True, eq=False)
class Gaussians:
    """Per view, log-likelihood = |x @ axes - shifts|^2, summed per cluster, + x @ slopes + intercepts."""

    axes: tuple[Array, ...]
    shifts: tuple[Array, ...]
    slopes: tuple[Array, ...]
    intercepts: tuple[Array, ...]
    sure_margin: float = 0.0
    sure_fit: float = 0.0

    @property
    def rank(self) -> int:
        return self.axes[0].shape[1] // len(self.intercepts[0])

    def log_likelihoods(self, points: Embedding) -> Array:
        """(k, n), relative to what a cluster's own rows usually get. Reducing over k is fastest that way."""
        k = len(self.intercepts[0])
        total = np.zeros((k, len(points)), np.float32)
        for v, part in enumerate(points.parts):
            part = part.astype(np.float32, copy=False)
            scores = self.slopes[v].T @ part.T
            scores += self.intercepts[v][:, None]
            if width := self.axes[v].shape[1]:
                for block in row_blocks(len(part), width, _CACHED_CELLS):
                    along = self.axes[v].T @ part[block].T
                    along -= self.shifts[v][:, None]
                    along = along.reshape(k, width // k, -1)
                    scores[:, block] += np.einsum("krn,krn->kn", along, along)
            if len(part) == len(points):
                total += scores
            else:
                total.T[points.mask[:, v]] += scores.T
        return total

    def judge(self, points: Embedding) -> tuple[Array, Array, Array]:
        """The (n, k) probabilities, whether each row's can be relied on, and how well it fits at all."""
        scores = self.log_likelihoods(points)
        top = scores.max(axis=0)
        fit = _fit(top, points.mask)
        scores -= top
        sure = ((scores >= -self.sure_margin).sum(axis=0) == 1) & (fit > self.sure_fit)
        # The bound keeps clear of subnormal numbers, which are slow.
        shares = np.exp(np.maximum(scores, -30, out=scores), out=scores)
        shares /= shares.sum(axis=0)
        return shares.T, sure, fit


def _fit(top: Array, mask: Array) -> Array:
    return top / np.sqrt(np.maximum(mask @ np.ones(mask.shape[1], np.float32), 1))


def fit_gaussians(points: Embedding, labels: Array) -> Gaussians:
    """Round Gaussians, unless searching for the rows that they are unsure of costs more than subspaces do."""
    round_ones = of_rank(points, labels, 0)
    unsure = 1 - round_ones.judge(points)[1].mean()
    return (
        round_ones if unsure * _SEARCH_COST < (labels.max() + 1) * _RANK else of_rank(points, labels, _RANK)
    )


def of_rank(points: Embedding, labels: Array, rank: int) -> Gaussians:
    """Fit the Gaussians, then find the margin above which they agree with the labels."""
    k = labels.max() + 1
    fields = map_blocks(
        lambda v: _fit_view(points.parts[v], labels[points.mask[:, v]], k, rank), range(len(points.parts))
    )
    axes, shifts, slopes, intercepts = zip(*fields, strict=True)
    scores = Gaussians(axes, shifts, slopes, intercepts).log_likelihoods(points)
    best, top = scores.argmax(axis=0), scores.max(axis=0)
    scores[best, np.arange(len(best))] = -np.inf
    margin = top - scores.max(axis=0)
    order = np.argsort(-margin)
    wrong = np.cumsum(best[order] != labels[order]) / np.arange(1, len(labels) + 1)
    safe = margin[order][wrong <= _TOLERATED_DISAGREEMENT]
    # The few rows that set the margin in well-parted data would leave as many later ones unsure.
    sure_margin = max(float(safe.min(initial=1e30)), 3.0) if wrong[-1] else 3.0
    sure_fit = float(np.quantile(_fit(top, points.mask), 0.0003))
    return Gaussians(axes, shifts, slopes, intercepts, sure_margin, sure_fit)


def _fit_view(part: Array, labels: Array, k: int, most: int) -> tuple[Array, Array, Array, Array]:
    """Probabilistic PCA of each cluster. The points have length one, which turns distances into slopes."""
    d = part.shape[1]
    axes, means = np.zeros((d, k, most), np.float32), np.zeros((k, d), np.float32)
    noise, log_volume, usual = np.ones(k), np.zeros(k), 0.0
    spread = part.var(axis=0).sum() / max(d, 1) + 1e-6 if len(part) else 1.0
    for label in range(k):
        members = part[labels == label]
        size, members = len(members), members[:_FITTED_ROWS]
        means[label] = members.sum(axis=0) / max(len(members), 1)
        centred, rank = members - means[label], min(most, min(members.shape) // 2)
        _, singular, right = np.linalg.svd(centred if rank else centred[:0], full_matrices=False)
        variances = singular[:rank] ** 2 / max(len(members), 1)
        rest = max(squared_norms(centred).sum() / max(len(members), 1) - variances.sum(), 0)
        # One imagined row with the whole view's spread keeps a tiny cluster from seeming infinitely thin.
        noise[label] = rest / max(d - rank, 1) + spread / (1 + len(members))
        strong = np.maximum(variances, noise[label])
        axes[:, label, :rank] = right[:rank].T * np.sqrt((1 / noise[label] - 1 / strong) / 2)
        log_volume[label] = (np.log(strong).sum() + (d - rank) * np.log(noise[label])) / 2
        usual -= size / max(len(part), 1) * (log_volume[label] + d / 2)
    shifts = np.einsum("kd,dkr->kr", means, axes).ravel()
    intercepts = -(1 + squared_norms(means)) / (2 * noise) - log_volume - usual
    return (
        axes.reshape(d, k * most),
        shifts,
        (means.T / noise).astype(np.float32),
        intercepts.astype(np.float32),
    )

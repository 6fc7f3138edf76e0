"""A Gaussian subspace per cluster and view, which labels most rows of a large input without a search."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from subspan.arrays import Array, squared_norms
from subspan.blocks import map_blocks
from subspan.cluster.embed import Embedding

_RANK = 10
_FITTED_ROWS = 600
_TOLERATED_DISAGREEMENT = 0.005


@dataclass(frozen=True, eq=False)
class Gaussians:
    """Per view, log-likelihood = |x @ axes - shifts|^2, summed per cluster, + x @ slopes + intercepts."""

    axes: tuple[Array, ...]
    shifts: tuple[Array, ...]
    slopes: tuple[Array, ...]
    intercepts: tuple[Array, ...]
    sure_margin: float = 0.0
    sure_fit: float = 0.0

    def log_likelihoods(self, points: Embedding) -> Array:
        """(n, k), relative to what a cluster's own rows usually get."""
        k = len(self.intercepts[0])
        total = np.zeros((len(points), k), np.float32)
        for v, part in enumerate(points.parts):
            part = part.astype(np.float32, copy=False)
            along = part @ self.axes[v]
            along -= self.shifts[v]
            scores = part @ self.slopes[v] + self.intercepts[v]
            scores += squared_norms(along.reshape(len(part), k, _RANK))
            total[points.mask[:, v]] += scores
        return total

    def judge(self, points: Embedding) -> tuple[Array, Array, Array]:
        """The (n, k) probabilities, whether each row's can be relied on, and how well it fits at all."""
        scores = self.log_likelihoods(points)
        margin, fit = _margin_and_fit(scores, points.mask)
        return softmax(scores, axis=1), (margin > self.sure_margin) & (fit > self.sure_fit), fit


def _margin_and_fit(scores: Array, mask: Array) -> tuple[Array, Array]:
    rows, best = np.arange(len(scores)), scores.argmax(axis=1)
    others = scores.copy()
    others[rows, best] = -np.inf
    top = scores[rows, best]
    return top - others.max(axis=1), top / np.sqrt(np.maximum(mask.sum(axis=1), 1))


def fit_gaussians(points: Embedding, labels: Array) -> Gaussians:
    """Fit the Gaussians, then find the margin above which they agree with the labels."""
    k = labels.max() + 1
    fields = map_blocks(
        lambda v: _fit_view(points.parts[v], labels[points.mask[:, v]], k), range(len(points.parts))
    )
    axes, shifts, slopes, intercepts = zip(*fields, strict=True)
    scores = Gaussians(axes, shifts, slopes, intercepts).log_likelihoods(points)
    margin, fit = _margin_and_fit(scores, points.mask)
    order = np.argsort(-margin)
    wrong = np.cumsum(scores.argmax(axis=1)[order] != labels[order]) / np.arange(1, len(labels) + 1)
    safe = margin[order][wrong <= _TOLERATED_DISAGREEMENT]
    sure_margin = max(float(safe.min(initial=1e30)), 3.0)
    return Gaussians(axes, shifts, slopes, intercepts, sure_margin, float(np.quantile(fit, 0.002)))


def _fit_view(part: Array, labels: Array, k: int) -> tuple[Array, Array, Array, Array]:
    """Probabilistic PCA of each cluster. The points have length one, which turns distances into slopes."""
    d = part.shape[1]
    axes, means = np.zeros((d, k, _RANK), np.float32), np.zeros((k, d), np.float32)
    noise, log_volume, usual = np.ones(k), np.zeros(k), 0.0
    spread = part.var(axis=0).sum() / max(d, 1) + 1e-6 if len(part) else 1.0
    for label in range(k):
        members = part[labels == label]
        size, members = len(members), members[:_FITTED_ROWS]
        means[label] = members.sum(axis=0) / max(len(members), 1)
        _, singular, right = np.linalg.svd(members - means[label], full_matrices=False)
        variances = singular**2 / max(len(members), 1)
        rank = max(min(_RANK, len(variances) // 2), 0)
        # One imagined row with the whole view's spread keeps a tiny cluster from seeming infinitely thin.
        noise[label] = variances[rank:].sum() / max(d - rank, 1) + spread / (1 + len(members))
        strong = np.maximum(variances[:rank], noise[label])
        axes[:, label, :rank] = right[:rank].T * np.sqrt((1 / noise[label] - 1 / strong) / 2)
        log_volume[label] = (np.log(strong).sum() + (d - rank) * np.log(noise[label])) / 2
        usual -= size / max(len(part), 1) * (log_volume[label] + d / 2)
    shifts = np.einsum("kd,dkr->kr", means, axes).ravel()
    intercepts = -(1 + squared_norms(means)) / (2 * noise) - log_volume - usual
    return axes.reshape(d, -1), shifts, (means.T / noise).astype(np.float32), intercepts.astype(np.float32)

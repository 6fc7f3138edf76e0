"""GM-PMVC written down as its equations read: the tests' oracle and the benchmark's yardstick.

Samples in columns, full-width views, dense inverses, a full FFT and an SVD per slice. It shares only its
constants and its start with the product.
"""

import numpy as np
from numpy.linalg import inv, norm

from subspan.gmpmvc.solver import (
    FIRST_PENALTY,
    LAST_PENALTY,
    PENALTY_GROWTH,
    Solution,
    first_latent,
)
from subspan.gmpmvc.steps import RIDGE


def shrink_columns(blocks, threshold):
    stacked = np.vstack(blocks)
    stacked *= np.maximum(1 - threshold / np.maximum(norm(stacked, axis=0), 1e-300), 0)
    return np.split(stacked, np.cumsum([len(block) for block in blocks])[:-1])


def shrink_slices(matrices, threshold):
    rotated = np.stack(matrices).transpose(2, 0, 1)
    spectrum = np.fft.fft(rotated, axis=2, norm="ortho")
    for k in range(spectrum.shape[2]):
        U, s, Vh = np.linalg.svd(spectrum[:, :, k], full_matrices=False)
        spectrum[:, :, k] = (U * np.maximum(s - threshold, 0)) @ Vh
    return list(np.ascontiguousarray(np.fft.ifft(spectrum, axis=2, norm="ortho").real.transpose(1, 2, 0)))


def solve_literally(rows, mask, settings):
    n, views = len(mask), range(len(rows))
    X = [np.repeat(part.mean(axis=0, dtype=float)[:, None], n, axis=1) for part in rows]
    for v in views:
        X[v][:, mask[:, v]] = rows[v].T
    E1, E2, Y1, Y2 = ([np.zeros_like(x) for x in X] for _ in range(4))
    Z, G, W = ([np.zeros((n, n)) for _ in views] for _ in range(3))
    H, ridge = first_latent(n, settings).T, RIDGE * np.eye(settings.n_components)
    mu, history = FIRST_PENALTY, []
    for _ in range(settings.max_iter):
        A = [X[v] - E1[v] + Y1[v] / mu for v in views]
        P = [A[v] @ H.T @ inv(H @ H.T + ridge) for v in views]
        H = inv(sum(p.T @ p for p in P) + ridge) @ sum(P[v].T @ A[v] for v in views)
        for v in views:
            Z[v] = inv(X[v].T @ X[v] + np.eye(n)) @ (X[v].T @ (X[v] - E2[v] + Y2[v] / mu) + G[v] - W[v] / mu)
            if settings.n_components:
                L, o, m = np.eye(n) - Z[v], mask[:, v], ~mask[:, v]
                generated = (P[v] @ H + E1[v] - Y1[v] / mu)[:, m]
                expressed = (E2[v] - Y2[v] / mu - X[v][:, o] @ L[o]) @ L[m].T
                X[v][:, m] = (generated + expressed) @ inv(np.eye(m.sum()) + L[m] @ L[m].T)
        E1 = shrink_columns([X[v] - P[v] @ H + Y1[v] / mu for v in views], settings.lambda1 / mu)
        E2 = shrink_columns([X[v] - X[v] @ Z[v] + Y2[v] / mu for v in views], settings.lambda2 / mu)
        G = shrink_slices([Z[v] + W[v] / mu for v in views], 1 / mu)
        R1 = [X[v] - P[v] @ H - E1[v] for v in views]
        R2 = [X[v] - X[v] @ Z[v] - E2[v] for v in views]
        R3 = [Z[v] - G[v] for v in views]
        for v in views:
            Y1[v] += mu * R1[v]
            Y2[v] += mu * R2[v]
            W[v] += mu * R3[v]
        mu = min(PENALTY_GROWTH * mu, LAST_PENALTY)
        history.append({"expression": norm(np.vstack(R2), axis=0).max(), "tensor": np.abs(R3).max()})
        if settings.n_components:
            history[-1]["generation"] = norm(np.vstack(R1), axis=0).max()
        if converged := max(history[-1].values()) < settings.tol:
            break
    residuals = {name: np.array([sizes[name] for sizes in history]) for name in history[0]}
    return Solution(H.T, [p.T for p in P], [x.T for x in X], np.stack(Z), residuals, converged)

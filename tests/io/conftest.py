import numpy as np
import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def table():
    """Makes a frame of fractions with the samples S00, S01... and features named after a prefix."""

    def make(n_rows=12, prefix="gene_", n_columns=4, seed=0):
        values = np.random.default_rng(seed).normal(5, 2, (n_rows, n_columns)).round(4)
        ids = pd.Index([f"S{row:02}" for row in range(n_rows)], name="sample")
        return pd.DataFrame(values, ids, [f"{prefix}{letter}" for letter in "abcdefghijklmnop"[:n_columns]])

    return make

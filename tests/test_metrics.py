from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from subspan import InputError
from subspan.metrics import accuracy, imputation_error, scores


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 3)), min_size=1, max_size=20))
def test_accuracy_is_the_best_renaming(pairs):
    truth, labels = np.array(pairs).T
    best = max(np.mean(np.array([*names, -1])[labels] == truth) for names in permutations(range(4)))
    assert accuracy(truth, labels) == pytest.approx(best)


def test_series_are_joined_by_id():
    truth = pd.Series(list("aabb"), list("wxyz"))
    assert scores(truth, pd.Series([1, 0, 1, 0], list("wyxz"))) == {"ACC": 1, "NMI": 1, "ARI": 1}


def test_unequal_lengths_are_refused():
    with pytest.raises(InputError, match="same samples"):
        accuracy([0, 1], [0])


def test_imputation_error_is_relative_to_the_mean():
    assert imputation_error(np.array([[3.0, 4.0]]), np.array([[3.0, 3.0]]), np.zeros(2)) == pytest.approx(0.2)

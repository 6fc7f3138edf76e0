import numpy as np
import pytest

from subspan.arrays import unit_rows
from subspan.jssc.discovery import discover
from subspan.metrics import accuracy


def draw(*classes):
    truth = np.concatenate(classes)
    noise = np.random.default_rng(0).standard_normal((len(truth), 20))
    return unit_rows(np.eye(20)[truth] + 0.1 * noise), truth


def test_new_classes_are_counted():
    known = np.arange(120) % 3
    points, truth = draw(known, np.arange(200) % 5 + 3)
    labels, provisional = discover(points, known, None, 0)
    assert accuracy(truth, labels) == 1
    assert not provisional.any()


@pytest.mark.parametrize("n_new", [None, 2])
def test_a_flood_of_one_old_class_is_not_new(n_new):
    known = np.arange(90) % 3
    points, truth = draw(known, np.zeros(900, int), np.repeat([3, 4], 25))
    labels, _ = discover(points, known, n_new, 0)
    assert accuracy(truth, labels) == 1
    assert labels[:90].tolist() == known.tolist()

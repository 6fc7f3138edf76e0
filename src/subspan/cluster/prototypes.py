"""A classifier whose anchors are means of several rows, so that it gives no row away."""

from dataclasses import replace

import numpy as np

from subspan.arrays import one_hot
from subspan.cluster.classify import Classifier, place_in_cluster

FEWEST_IN_A_MEAN = 3


def summarised(classifier: Classifier) -> Classifier:
    labels = classifier.anchor_labels
    group = np.minimum(place_in_cluster(labels) // 3, np.maximum(np.bincount(labels) // 3 - 1, 0)[labels])
    (labels, _), group = np.unique([labels, group], axis=1, return_inverse=True)
    members = one_hot(group.ravel()).T
    means = (members @ classifier.completed / np.bincount(group.ravel())[:, None]).astype(np.float32)
    return replace(
        classifier, completed=means, mask=members @ classifier.mask > 0, labels=labels, digests=None
    )

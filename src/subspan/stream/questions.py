"""Choosing the rows of a caller's data to ask about."""

import numpy as np

from subspan.arrays import Array
from subspan.cluster.space import relink
from subspan.cluster.suggest import suggest
from subspan.graph.spectral import renumbered
from subspan.stream.model import Model
from subspan.views import Views, distinct_rows
from subspan.views.sampling import draw

_SAMPLED_ROWS = 4000


def questions(model: Model, views: Views, count: int) -> Array:
    """Positions of up to `count` distinct rows, best first, chosen on a sample that has the known rows.

    Where more are wanted than the sample holds, the rest are drawn at random.
    """
    is_known = model.is_known(views)
    unknown, known = np.flatnonzero(~is_known), np.flatnonzero(is_known)
    unknown = unknown[draw(views.subset(unknown), max(_SAMPLED_ROWS, count))[0]]
    if len(unknown) < 2 or count == 0:
        return unknown[:count]
    unknown, others = np.split(unknown, [_SAMPLED_ROWS])
    rows = np.concatenate([unknown, known[draw(views.subset(known), _SAMPLED_ROWS)[0]]])
    rows = rows[distinct_rows(views.subset(rows))[0]]
    sample, space = model.preprocessor.numeric(views.subset(rows)), model.classifier.space
    labels = renumbered(model.classifier.judge(sample)[0].argmax(axis=1))
    graph = relink(
        sample, model.preprocessor.recipes, space.geometry, space.weights, labels.max() + 1, model.seed
    )
    return np.append(rows[suggest(graph, labels, is_known[rows], count, model.seed)], others)[:count]

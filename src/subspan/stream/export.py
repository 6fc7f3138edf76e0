"""A model that can label rows and holds none."""

from dataclasses import replace
from typing import cast

import numpy as np

from subspan.cluster.classify import Classifier
from subspan.cluster.prototypes import summarised
from subspan.stream.model import Levels, Model, Outcome
from subspan.stream.start import novelty_of


def export(model: Model) -> Model:
    """Prototypes in place of the anchors, and nothing that belongs to any one row."""
    # Stored in the classifier's place: whatever needs more than `judge` refuses an exported model.
    prototypes = cast(Classifier, summarised(model.classifier, model.seed))
    return replace(
        model,
        classifier=prototypes,
        novelty=novelty_of(
            model.memory, model.history, model.preprocessor.recipes, model.novelty.weights, summary=True
        ),
        memory=model.memory.subset(np.zeros(len(model.memory.ids), bool)),
        last=Outcome(),
        levels=Levels(evidence=model.levels.evidence, chosen=model.levels.chosen),
        fingerprints=(),
        known=model.known[:0],
        pinned=model.pinned[:0],
    )

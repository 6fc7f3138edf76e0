"""The state of the default estimator."""

from functools import cached_property

from subspan.cluster.classify import Classifier
from subspan.cluster.impute import Imputer
from subspan.prepare.preprocessor import Preprocessor
from subspan.records import record
from subspan.stream.history import History
from subspan.stream.memory import Memory


@record("model")
class Model:
    preprocessor: Preprocessor
    classifier: Classifier
    memory: Memory
    history: History
    watched: dict[int, float]
    """The clusters born unasked, which may yet be merged away, with their strongest link at birth."""
    seed: int

    @cached_property
    def imputer(self) -> Imputer:
        return Imputer(self.memory.views, self.preprocessor.recipes, self.seed)

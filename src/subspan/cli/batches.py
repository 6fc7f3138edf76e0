"""Reading a run's own rows again, from the files of any of its batches."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from subspan.cli.console import counted
from subspan.cli.inputs import Input, Request, opened
from subspan.cli.records import Records
from subspan.errors import InputError, listed, warn
from subspan.io.files import stem_and_suffix
from subspan.io.reader import named_paths
from subspan.views import Views


@contextmanager
def opened_again(request: Request, model: Any, records: Records) -> Iterator[Input]:
    """The rows of the files that are in the run, under their ids in labels.csv.

    A view that is given a second time starts another batch.
    """
    with ExitStack() as stack:
        parts = []
        for files in _batches(request.files, len(model.schema_)):
            given = stack.enter_context(opened(replace(request, files=files), model))
            places, ids = records.locate(given.views, given.data.has_ids)
            if not len(places):
                raise InputError(
                    f"No sample of {listed(files)} is in the run. Give the files of its fit or updates."
                )
            if n_others := given.views.n_samples - len(np.unique(places)):
                warn(f"Left out {counted(n_others, 'sample')} of {listed(files)} that the run does not have.")
            given = given.subset(places)
            parts.append(replace(given, views=replace(given.views, ids=ids)))
        cohort = {key: np.concatenate([part.cohort[key] for part in parts]) for key in parts[0].cohort}
        views = reduce(Views.followed_by, (part.views for part in parts))
        yield replace(parts[0], views=views, cohort=cohort)


def _batches(files: list[str], n_views: int) -> list[list[str]]:
    batches: list[dict[str, list[str]]] = [{}]
    for name, paths in named_paths(files):
        view = "" if n_views == 1 else name or stem_and_suffix(paths[0])[0]
        if view in batches[-1]:
            batches.append({})
        batches[-1][view] = [f"{name}={path}" if name and len(paths) == 1 else str(path) for path in paths]
    return [[file for own in batch.values() for file in own] for batch in batches]

"""What the report costs in time and bytes, beside the fit that it describes."""

import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.common import load_images, load_views, parser, show, timed, with_gaps
from subspan import SubspaceClustering, explain
from subspan.datasets import drop_views, make_subspaces
from subspan.views import as_views


def cases(data):
    yield "breast_tcga", with_gaps(*load_views(data, "breast_tcga"), 0.3, 0)
    yield "handwritten", with_gaps(*load_views(data, "handwritten"), 0.3, 0)
    yield "coil20 images", load_images(data, "coil20")
    yield "a million rows", drop_views(*make_subspaces(1_000_000, 20), 0.3)


def write(path, model, views):
    """The import is timed too: the first case pays for it."""
    import_module("subspan.report").write_report(path, model, views)


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, (data, truth) in cases(parser(__doc__).parse_args().data):
            # As in the command, the input is checked once, and the fit and the report share it.
            views, checking = timed(as_views, data)
            model, fitting = timed(SubspaceClustering(len(set(truth.tolist()))).fit, views)
            _, reporting = timed(write, path := Path(folder) / "report.html", model, views)
            rows.append(
                {
                    "data": name,
                    "report seconds": reporting,
                    "share of fit": reporting / (checking + fitting),
                    "MB": path.stat().st_size / 1e6,
                    "flagged as artifacts": explain.artifacts(views, model.labels_)["flagged"].sum(),
                }
            )
    show("The report", rows)


if __name__ == "__main__":
    main()

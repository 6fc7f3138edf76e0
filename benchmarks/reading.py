"""How long `subspan.read` takes on a wide and a tall CSV, as a ratio to a bare `pandas.read_csv`."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import subspan
from benchmarks.common import parser, show

SHAPES = {"500 x 20,000": (500, 20_000), "200,000 x 50": (200_000, 50)}
TARGET = 1.5


def write_table(path, shape, missing):
    """Ids and numbers with three decimals, `missing` of them NA."""
    rng = np.random.default_rng(0)
    spellings = np.array(["NA", *(f"{number:.3f}" for number in rng.normal(5, 3, 9999))], object)
    with path.open("w") as file:
        print("sample", *(f"gene{at}" for at in range(shape[1])), sep=",", file=file)
        for row in range(shape[0]):
            picks = rng.integers(1, len(spellings), shape[1]) * (rng.random(shape[1]) >= missing)
            print(f"S{row:06}", ",".join(spellings[picks]), sep=",", file=file)


def cpu_seconds(function, path):
    start = time.process_time()
    function(path)
    return time.process_time() - start


def main():
    arguments = parser(__doc__, data=False)
    arguments.add_argument("--repeats", type=int, default=3, help="the best of this many runs counts")
    repeats, rows = arguments.parse_args().repeats, []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, shape in SHAPES.items():
            for missing in (0, 0.02):
                write_table(path, shape, missing)
                runs = [[cpu_seconds(f, path) for f in (pd.read_csv, subspan.read)] for _ in range(repeats)]
                bare, ours = np.min(runs, axis=0)
                rows.append(
                    {"table": name, "NA": missing, "pandas": bare, "subspan": ours, "ratio": ours / bare}
                )
    show(f"CPU seconds to read a CSV (target: a ratio of at most {TARGET})", rows)


if __name__ == "__main__":
    main()

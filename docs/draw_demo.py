"""Draw demo.png, the README's picture, from the folder that `subspan demo` wrote."""

import sys
from pathlib import Path

from matplotlib.figure import Figure

import subspan
from subspan import plot

batches = sorted(Path(sys.argv[1]).glob("digits/batch*"))
first, *later = ([batch / f"{view}.csv" for view in ("ink", "down", "across")] for batch in batches)
figure = Figure((11, 3.5), layout="constrained")
before, after, timeline = figure.subplots(1, 3, gridspec_kw={"wspace": 0.1})

data = subspan.read(first)
model = subspan.SubspaceClustering(6).fit(data)
plot.sample_map(model, data, before).set_title("Fitted on six digits, 30% of views missing", size=11)
for files in later:
    model.partial_fit(data := subspan.read(files, like=model))
plot.sample_map(model, data, after).set_title("Three batches later: old ids and colours stay", size=11)
plot.timeline(model, timeline).set_title("Clusters are added as new digits arrive", size=11)
figure.savefig(Path(__file__).with_name("demo.png"), dpi=100)

"""The constants that tune a fit and its count, each with its reason.

They are read at each use, so that `benchmarks.corpus` can show what halving and doubling each one does.
Those of streams are in `stream/tuning.py`.
"""

# Telling a view's recipe

WIDE = 20
"""From this many columns on, they are taken to be of one kind, and a row can spare its length."""
RARE = 0.01
"""Cells that are rarer than this are slips, and decide nothing."""
SPARSE = 0.1
"""With fewer cells above zero, a view is words or reads: which columns a row has says more than how much."""
MIXED_UNITS = 10.0
"""Columns whose deviations differ by more than this factor are in different units."""
LONG_TAIL = 5.0
"""Counts reach this many times their median; pixels and ratings do not."""
UNEVEN_DEPTH = 0.2
"""Rows whose totals vary by more than this share were sampled to different depths."""
WILD = 20.0
"""A row this many times further out than nine in ten would set every scale, so none is learned from it."""

# Embedding and linking

AXES = 100
"""Principal axes for each view. Further ones are noise, or too faint to change who is whose neighbour."""
RIDGE = 0.01
"""Axes with more than this share of the variance count alike, so that one nuisance cannot drown the rest."""
EXPRESSION_RIDGE = 2e-4
"""The ridge of self-expression. Subspaces differ in their faint directions, so it is small."""
COSINE_DIMENSION = 8.0
"""Around this many dimensions distance gives way to the cosine, as a row's length becomes mostly noise."""
AXES_PER_SIGNAL = 15.0
"""A view's width adds to its weight only up to this many dimensions for each informative axis."""
TRUST_IN_GUESSES = 0.3
"""What a guessed view counts for beside an observed one, whose errors it would otherwise repeat."""
NEIGHBORS = 12
"""Of the narrow graph: few enough to follow a curve, and enough to hold it together."""
WIDE_NEIGHBORS = 50
"""Of the wide graph: more than a clump of near copies has."""
GAP = 5.0
"""An edge crosses a gap if it is this many quartile deviations longer than is usual."""
SMALLEST_CLUSTER = 5
"""Fewer rows than this, far from the rest, are outliers and not a cluster."""

# Combining

DECISIVENESS = 0.15
"""A cut of fewer edges than this share is evidence in itself, and outweighs other candidates and models."""
SHRINKAGE = 0.3
"""How far the clusters' shared covariance is drawn to a sphere, since it is learned from rough labels."""
THINNESS = 0.3
"""Clusters are subspaces only if knowing a row's cluster tells this many nats for each dimension."""
THINNER = 0.06
"""A gain in those nats that is more than one partition of a curved sheet has over another."""

# Counting

SIGNIFICANCE = 3.2
"""Deviations by which data must beat noise to have clusters: over 3, as several cuts and views are tried."""
MODULARITY_WEIGHT = 3.0
"""Against persistence. It decides where no level stands out, and favours a few even clusters."""
NEGLIGIBLE_LINK = 0.05
"""Links weaker than this share of those at finer levels are all as good as none."""
TEMPERATURE = 0.1
"""Counts whose scores differ by less than this are ties, since other rows would order them otherwise."""

# Limits of cost, which trade time for little accuracy

PILOT_ROWS = 3000
"""Axes, view weights and the geometry are learned from this many rows."""
ENSEMBLE_ROWS = 6000
"""More rows are evidence enough, and the cut of one narrow graph is their only candidate."""
MOST_MEMBERSHIPS = 400_000
"""Beyond this many rows times clusters, only graphs propose, and nothing is refined."""

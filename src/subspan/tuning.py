"""Constants."""
WIDE = 20
RARE = 0.01
SPARSE = 0.1
MIXED_UNITS = 10.0
LONG_TAIL = 5.0
UNEVEN_DEPTH = 0.2
WILD = 20.0
AXES = 100
RIDGE = 0.01
NOISE_MARGIN = 1.5
EXPRESSION_RIDGE = 2e-4
PILOT_ROWS = 3000
ENSEMBLE_ROWS = 6000
MOST_MEMBERSHIPS = 400_000
MODULARITY_WEIGHT = 3.0
NEGLIGIBLE_LINK = 0.05
NEIGHBORS = 12
WIDE_NEIGHBORS = 50
TRUST_IN_GUESSES = 0.3
GAP = 5.0
TEMPERATURE = 0.08
SMALLEST_CLUSTER = 5
DECISIVENESS = 0.1
SHRINKAGE = 0.3
THINNESS = 0.25
X = dict(cos=0, w="signal", alt=1, altw=2.5, aw=1, sw=0, bag=4, zf=.03, rg=1, beta=.3, log=[], alttext="same", cands="n w km2 diff sp+", refine=10, se=1, lam=0.02, rad=4, wg=4, rank=20, floor=0.3, ll=10, third=1, a=1, b=.35, nbfill=1, sd=100, cosd=20, eps=0.002)
SIGNIFICANCE = 3.2

"""The constants that were tuned for streams, and then the bounds on their cost."""

FALSE_ALARMS = 0.03
"""The share of ordinary rows that are called doubtful. It sets the unit of novelty."""
OUTLYING = 2.0
"""The novelty beyond which a row is kept from the memory: one ordinary row in a thousand reaches it."""
NEIGHBORS = 30
"""Enough that the parts of one class link up. Half as many tell where a class ends."""
NEIGHBOR_SHARE = 0.6
"""At most this share of a typical cluster are neighbours, or small clusters would all be linked."""
SHARPNESS = 2.0
"""How fast edges fade with distance. A real gap between two small groups must leave them unlinked."""
MIXING = 0.75
"""A row with less than this share of the usual remembered company may be of a new class."""
SAME_CLASS = 0.55
"""Two groups are one class if their link is at least this share of that between a known cluster's halves."""
SMALLEST_BIRTH = 0.05
"""A birth needs more than three rows plus this share of a typical remembered cluster."""
SPACING = 3.0
"""A class is within this factor of the known ones in scale. Tighter rows are copies, and looser ones junk."""
PLAIN_GAP = 5.0
"""Deviations between two halves that make them two classes. A Gaussian's have 2.7, an even spread's 3.5."""
HELD_BATCHES = 3
"""A class that trickles in has this many batches, and as many rows as two clusters keep, to show itself."""
HANDFUL = 50
"""Clusters found among fewer rows are provisional, and are found again whenever the rows have doubled."""

ROWS_PER_CLUSTER, FEWEST_PER_CLUSTER, ROWS_IN_ALL = 150, 50, 3000
"""What the memory keeps: the first number, less when the last would be exceeded, and at least the second."""
MOST_HELD = 600
REFERENCES = 64
"""The rows of each cluster and view that novelty is measured against."""
BATCH_ROWS = 4000
"""Of a larger batch, a sample of this size is learned from."""
WAITING_SHARE = 0.1
"""Ordinary rows wait until they are this share of the memory, so learning costs about the same per row."""
REMEMBERED_BATCHES = 10_000
"""A batch is noticed as a repeat of any of the latest so many."""

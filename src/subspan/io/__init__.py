"""Reading users' files as they are, and writing results that spreadsheets open safely."""

from subspan.io.dataset import Dataset
from subspan.io.reader import read

__all__ = ["Dataset", "read"]

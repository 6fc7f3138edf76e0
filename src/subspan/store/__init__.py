"""Models in files: an explicit schema, and the migration of older formats."""

from subspan.store.file import Saved, read_model, write_model

__all__ = ["Saved", "read_model", "write_model"]

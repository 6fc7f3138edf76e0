"""JSSC: an autoencoder's subspace bases, and a head that grows when new classes arrive."""

from subspan.errors import require

require("torch", "torch")

"""Term counts and tf-idf of text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from subspan.arrays import Array, Sparse
from subspan.errors import InputError

_MOST_TERMS = 20_000
# Chinese and Japanese leave no spaces between words, so each of their characters is a term.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
# Combining accents and the vowel signs of Indic scripts are inside words, yet \w leaves them out.
_MARKS = r"\u0300-\u036f\u0900-\u0963\u0966-\u0dff"
_TERM = rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[{_MARKS}]){{2,}}"


def _counter(**settings: Any) -> CountVectorizer:
    return CountVectorizer(token_pattern=_TERM, dtype=np.float32, **settings)


def vocabulary(texts: Sequence[str] | Array, place: str = "the texts") -> Array:
    """In alphabetical order, the 20,000 terms that most texts use, less English stop words.

    A term in one text alone links no two texts, and is kept only if every term is like that.
    """
    counter = _counter(stop_words="english", binary=True)
    try:
        uses = np.asarray(counter.fit_transform(texts).sum(axis=0)).ravel()
    except ValueError as error:
        raise InputError(f"Found no words in {place}, other than English stop words.") from error
    kept = np.argsort(-uses, kind="stable")[: min(np.count_nonzero(uses > 1) or len(uses), _MOST_TERMS)]
    return counter.get_feature_names_out()[np.sort(kept)]


def count_terms(texts: Sequence[str] | Array, terms: Array) -> Sparse:
    """How often each text uses each of the terms."""
    return sparse.csr_array(_counter(vocabulary=terms).transform(texts))


def tfidf(texts: Sequence[str] | Array) -> tuple[Sparse, Array]:
    """Unit-length tf-idf rows of the texts, with logarithmic term counts.

    Returns
    -------
    rows : sparse array of shape (n, d)
    terms : array of shape (d,)
    """
    terms = vocabulary(texts)
    return sparse.csr_array(
        TfidfTransformer(sublinear_tf=True).fit_transform(count_terms(texts, terms))
    ), terms

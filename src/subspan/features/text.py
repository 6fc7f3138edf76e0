"""Term counts and tf-idf of text."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Sparse, unit_rows
from subspan.errors import InputError

_HASHED_COLUMNS = 1024
_MOST_TERMS, _MOST_GROWN_TERMS = 20_000, 40_000
# Chinese and Japanese leave no spaces between words, so each of their characters is a term.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
# Combining accents and the vowel signs of Indic scripts are inside words, yet \w leaves them out.
_MARKS = r"\u0300-\u036f\u0900-\u0963\u0966-\u0dff"
_TERM = rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[{_MARKS}]){{2,}}"


def _counter(**settings: Any) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(token_pattern=_TERM, dtype=np.float32, **settings)


def vocabulary(texts: Sequence[str] | Array, place: str = "the texts") -> Array:
    """In alphabetical order, the 20,000 terms that most texts use, less English stop words.

    A term in one text alone links no two texts, and is kept only if every term is like that.
    """
    terms, uses = _uses(texts)
    if len(terms) == 0:
        raise InputError(f"Found no words in {place}, other than English stop words.")
    return _commonest(terms, uses, min(int((uses > 1).sum()) or len(uses), _MOST_TERMS))


def extended_vocabulary(known: Array, texts: Sequence[str] | Array, fewest: int) -> Array:
    """The known terms, and after them those that at least `fewest` of the texts use, up to 40,000 in all."""
    terms, uses = _uses(texts)
    seen = set(known)
    is_new = np.array([term not in seen for term in terms], bool) & (uses >= fewest)
    return np.concatenate(
        [known, _commonest(terms[is_new], uses[is_new], max(_MOST_GROWN_TERMS - len(known), 0))]
    )


def _uses(texts: Sequence[str] | Array) -> tuple[Array, Array]:
    """The terms in alphabetical order, and how many texts use each."""
    terms_of = _counter(stop_words="english").build_analyzer()
    uses = Counter(term for text in texts for term in set(terms_of(text)))
    terms = sorted(uses)
    return np.array(terms, object), np.array([uses[term] for term in terms], int)


def _commonest(terms: Array, uses: Array, count: int) -> Array:
    return terms[np.sort(np.argsort(-uses, kind="stable")[:count])]


def count_terms(texts: Sequence[str] | Array, terms: Array) -> Sparse:
    """How often each text uses each of the terms."""
    return sparse.csr_array(_counter(vocabulary=terms).transform(texts))


def hashed_terms(texts: Sequence[str] | Array) -> Array:
    """Unit-length rows of logarithmic term counts, hashed to 1,024 columns: they need no vocabulary."""
    from sklearn.feature_extraction.text import HashingVectorizer

    hasher = HashingVectorizer(
        n_features=_HASHED_COLUMNS, stop_words="english", token_pattern=_TERM, norm=None
    )
    # The library takes no empty input.
    counts = hasher.transform([*texts, ""])[:-1].astype(np.float32)
    return unit_rows(counts.sign().multiply(abs(counts).log1p()).toarray())


def tfidf(texts: Sequence[str] | Array) -> tuple[Sparse, Array]:
    """Unit-length tf-idf rows of the texts, with logarithmic term counts.

    Returns
    -------
    rows : sparse array of shape (n, d)
    terms : array of shape (d,)
    """
    from sklearn.feature_extraction.text import TfidfTransformer

    terms = vocabulary(texts)
    return sparse.csr_array(
        TfidfTransformer(sublinear_tf=True).fit_transform(count_terms(texts, terms))
    ), terms

import numpy as np
import pytest

from subspan import InputError
from subspan.features import tfidf


def test_tfidf_weighs_shared_words_by_their_rarity():
    rows, terms = tfidf(["The goal, the GOAL and a match", "match goal", "match vote", "vote unique"])
    assert list(terms) == ["goal", "match", "vote"]
    first = np.array([(1 + np.log(2)) * (1 + np.log(5 / 3)), 1 + np.log(5 / 4), 0])
    np.testing.assert_allclose(rows.toarray()[0], first / np.linalg.norm(first), rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "terms"), [("子空间", ["子", "空", "间"]), ("Größe été", ["größe", "été"]), ("हिन्दी", ["हिन्दी"])]
)
def test_other_scripts_have_terms(text, terms):
    assert list(tfidf([text])[1]) == terms


def test_texts_without_words_are_refused():
    with pytest.raises(InputError, match="no words"):
        tfidf(["the", "..."])

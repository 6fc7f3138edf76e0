import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from subspan import InputError, SubspaceClustering, load
from subspan.datasets import drop_views, make_blobs

VIEWS = drop_views(*make_blobs(60, widths=(6, 5)), 0.2)[0]
KEPT = Path(__file__).parent / "models"


@pytest.fixture
def path(tmp_path):
    SubspaceClustering(3).fit(VIEWS).save(tmp_path / "model")
    return tmp_path / "model"


def test_a_loaded_model_answers_identically(tmp_path):
    ids = pd.Index([f"{row:03}" for row in range(60)])
    data = {"a": pd.DataFrame(np.asfortranarray(VIEWS[0]), ids), "b": sparse.csr_array(VIEWS[1])}
    model = SubspaceClustering(preprocessing={"a": "none"}).fit(data, cohort=np.arange(60) % 2)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    assert list(loaded.sample_ids_) == list(ids)
    pd.testing.assert_frame_equal(loaded.k_evidence_, model.k_evidence_)
    pd.testing.assert_frame_equal(loaded.impute(data)["a"], model.impute(data)["a"])
    for method in ("predict", "predict_proba", "transform", "novelty_score"):
        assert_array_equal(getattr(loaded, method)(data, cohort=1), getattr(model, method)(data, cohort=1))


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    before = path.read_bytes()
    monkeypatch.setattr(np, "savez", lambda file, **arrays: file.write(b"half") / 0)
    with pytest.raises(ZeroDivisionError):
        load(path).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_file_cut_short(path):
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="damaged"):
        load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "format 99.*Upgrade"),
        ({"state": {"record": ["os.system", {}]}}, "not a subspan model"),
    ],
)
def test_a_newer_or_foreign_file(path, change, message):
    with np.load(path) as file:
        arrays = dict(file)
    arrays["subspan"] = np.frombuffer(
        json.dumps(json.loads(arrays["subspan"].tobytes()) | change).encode(), np.uint8
    )
    with path.open("wb") as file:
        np.savez(file, **arrays)
    with pytest.raises(InputError, match=message):
        load(path)


@pytest.mark.parametrize("method", ["auto", "gmpmvc", "jssc"])
def test_files_of_format_1_keep_their_answers(method):
    """Each model was saved by the first release, beside rows and what it said of them."""
    if method == "jssc":
        pytest.importorskip("torch")
    model = load(KEPT / f"format1-{method}.subspan")
    with np.load(KEPT / "format1-answers.npz") as kept:
        assert_array_equal(model.predict(kept["rows"]), kept[method])
        if method == "auto":
            assert_allclose(model.transform(kept["rows"]), kept["transform"], atol=1e-4)
            assert_array_equal(model.partial_fit(kept["rows"]).labels_, kept[method])

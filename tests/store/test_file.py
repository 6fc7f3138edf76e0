import json
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import config_context

from subspan import InputError, SubspaceClustering, load
from subspan.datasets import drop_views, make_blobs
from subspan.estimators.base import estimator_class
from subspan.store.schema import ESTIMATORS, PARTS, attributes, part_class

VIEWS = drop_views(*make_blobs(60, widths=(6, 5), noise=0.3), 0.2)[0]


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


@pytest.mark.parametrize(
    "damage", [lambda old: old[:2000], lambda old: old[:150] + b"?" + old[151:], lambda _: b""]
)
def test_a_damaged_file(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "format 99.*Upgrade"),
        ({"format": "2"}, "not a subspan model"),
        ({"format": 1}, "not a subspan model"),
        ({"method": "other"}, "not a subspan model"),
        ({"fitted": {"dict": []}}, "not a subspan model"),
        ({"fitted": {"record": ["os.system", {}]}}, "not a subspan model"),
        ({"fitted": {"record": ["levels", {}]}}, "not a subspan model"),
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


def test_the_schema_has_every_field_of_every_part():
    pytest.importorskip("torch")
    for kind, (_, words) in PARTS.items():
        assert set(attributes(words).values()) == {field.name for field in fields(part_class(kind))}, kind


@pytest.mark.parametrize("method", ESTIMATORS)
def test_the_schema_has_every_attribute_of_a_fit(tmp_path, method):
    settings = {"jssc": {"epochs": 1, "pretrain_epochs": 0, "head_epochs": 1}}.get(method, {})
    if method == "jssc":
        pytest.importorskip("torch")
    table = pd.DataFrame(make_blobs(40, widths=(5,))[0][0]).add_prefix("x")
    model = estimator_class(method)(3, **settings).fit(table)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert vars(loaded).keys() == vars(model).keys()
    assert_array_equal(loaded.predict(table), model.predict(table))


def test_settings_of_any_plain_kind_and_scikit_learns_own_are_no_obstacle(tmp_path):
    model = SubspaceClustering(3, view_columns={"a": slice(6), "b": range(6, 11)}).set_output(
        transform="pandas"
    )
    with config_context(enable_metadata_routing=True):
        model.set_fit_request(cohort=True).fit(np.hstack(VIEWS))
    model.set_params(encoder=Path("models/encoder"), random_state=np.random.default_rng(0))
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert Path(loaded.encoder) == model.encoder
    pd.testing.assert_frame_equal(loaded.transform(np.hstack(VIEWS)), model.transform(np.hstack(VIEWS)))


def test_an_exported_file_has_no_id_and_no_value_of_any_row(tmp_path):
    table = pd.DataFrame(make_blobs(200, widths=(4,))[0][0].astype(np.float32)).rename("patient{}".format)
    model = SubspaceClustering(3).fit(table, known={"patient7": "Basal"})

    def traces(write):
        write(tmp_path / "model")
        content, values = (tmp_path / "model").read_bytes(), table.to_numpy()
        rows = [row.astype(kind).tobytes() for row in values for kind in (np.float32, np.float64)]
        return sum(trace in content for trace in (b"patient", *rows))

    assert (traces(model.save) > 100, traces(model.export)) == (True, 0)

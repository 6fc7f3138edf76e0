import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from subspan import InputError, SubspaceClustering, read
from subspan.datasets import make_blobs
from subspan.errors import DataWarning
from subspan.io.objects import unpack
from subspan.metrics import accuracy
from subspan.views import as_views, schema_of

anndata, mudata = pytest.importorskip("anndata"), pytest.importorskip("mudata")
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning:mudata")
(RNA, PROTEIN), CLASSES = make_blobs(60, 3, widths=(30, 8), noise=0.3)
IDS = [f"cell{row}" for row in range(60)]


def annotated(values, prefix, rows=slice(None)):
    genes = pd.DataFrame(index=[f"{prefix}{at}" for at in range(values.shape[1])])
    return anndata.AnnData(values, pd.DataFrame({"cell_type": CLASSES}, IDS), genes)[rows].copy()


@pytest.fixture
def cells():
    data = annotated(sparse.csc_matrix(RNA), "gene")
    data.obsm.update({"protein": pd.DataFrame(PROTEIN, IDS, list("abcdefgh")), "X_umap": RNA[:, :2]})
    data.layers["doubled"] = 2 * RNA
    return data


@pytest.fixture
def modalities():
    return mudata.MuData({"rna": annotated(RNA, "gene"), "adt": annotated(PROTEIN, "p", slice(50, 10, -1))})


def test_h5ad_gives_x_and_measured_obsm_but_no_embedding(cells):
    cells.write_h5ad("a.h5ad")
    data = read("a.h5ad")
    assert list(data) == ["X", "protein"]
    np.testing.assert_array_equal(data.frame("X"), RNA)
    assert data["protein"].features.tolist() == list("abcdefgh")
    assert data.labels.to_dict() == dict(zip(IDS, CLASSES, strict=True))
    np.testing.assert_array_equal(read("a.h5ad", views="doubled")["a"].values, 2 * RNA)
    with pytest.raises(InputError, match=r"'raw'.*'X_umap'"):
        read("a.h5ad", views="raw")


def test_h5mu_joins_modalities_by_id(modalities):
    modalities.write_h5mu("a.h5mu")
    rna, adt = read("a.h5mu").views()
    assert (rna.name, adt.name) == ("rna", "adt")
    np.testing.assert_array_equal(adt.rows(), PROTEIN[11:51])


def test_objects_go_straight_to_an_estimator(cells, modalities):
    for data, names in ((cells, ["X", "protein"]), (modalities, ["rna", "adt"])):
        model = SubspaceClustering(3).fit(data)
        assert ([view.name for view in model.schema_], model.sample_ids_.tolist()) == (names, IDS)
        assert accuracy(CLASSES, model.labels_) == accuracy(CLASSES, model.predict(data)) == 1
        assert list(model.impute(data)) == names
    assert accuracy(CLASSES, model.predict({"rna": modalities["rna"]})) == 1


def test_a_backed_object_gives_the_same_labels():
    data = annotated(sparse.csr_matrix(RNA), "gene")
    data.write_h5ad("a.h5ad")
    backed = anndata.read_h5ad("a.h5ad", backed="r")
    np.testing.assert_array_equal(*(SubspaceClustering(3).fit(one).labels_ for one in (data, backed)))
    backed.file.close()


@pytest.mark.filterwarnings("ignore:.*zarr:UserWarning", "ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("path", ["a.h5ad", "a.zarr"])
def test_raw_derived_entries_and_names_in_uns(cells, path):
    cells.raw = cells
    cells = cells[:, :20].copy()
    derived = dict.fromkeys(("PCA", "scVI", "umap.rna", "X_counts_pca", "HarmonyPCA"), RNA[:, :5])
    cells.obsm = derived | {"protein_expression": PROTEIN, "hashes": np.arange(300).reshape(60, 5)}
    cells.uns = {"protein_names": list("abcdefgh"), "type_colors": list("stuvwxyz")}
    getattr(cells, f"write_{path[2:]}")(path)
    data = read(path)
    assert list(data) == ["X", "hashes", "protein_expression"]
    assert data["protein_expression"].features.tolist() == list("abcdefgh")
    np.testing.assert_array_equal(read(path, views="raw").frame("a")["gene29"], RNA[:, 29])
    cells.obsm = {"ours": RNA[:, :5]}
    with pytest.warns(DataWarning, match="'ours'.* derive from X"):
        assert list(unpack(cells)) == ["X"]
    assert list(unpack(cells, schema_of(as_views({"ours": RNA[:, :5]})))) == ["X", "ours"]


def test_mudata_keeps_its_own_row_order():
    data = mudata.MuData({"adt": annotated(PROTEIN, "p", slice(20, None)), "rna": annotated(RNA, "gene")})
    data = data[sorted(IDS)]
    assert as_views(unpack(data)).ids.tolist() == sorted(IDS)
    data.copy().write_h5mu("a.h5mu")
    assert read("a.h5mu").views().ids.tolist() == mudata.read_h5mu("a.h5mu").obs_names.tolist()

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from subspan import GMPMVC, InputError, SubspaceClustering, annotate

anndata = pytest.importorskip("anndata")

GROUPS = np.random.default_rng(0).permutation(np.arange(90) % 3)


def cells(seed=0, groups=GROUPS):
    """Gene g is high in group g. The cells have no names but their numbers."""
    values = 8 * np.eye(3, 12)[groups] + np.random.default_rng(seed).random((len(groups), 12))
    return anndata.AnnData(values, var=pd.DataFrame(index=[f"gene{at}" for at in range(12)]))


def multimodal():
    mudata = pytest.importorskip("mudata")
    protein = cells(1)[::-1].copy()
    protein.var_names = "protein" + protein.var_names
    with mudata.set_options(pull_on_update=False):
        return mudata.MuData({"rna": cells()[10:].copy(), "protein": protein})


def test_the_fits_results_are_written_and_survive_a_file(tmp_path):
    adata = cells()
    model = SubspaceClustering(3).fit(adata).rename({0: "Basal", 1: 2})
    annotate(adata, model, "mine")
    adata.write_h5ad(tmp_path / "cells.h5ad")
    adata = anndata.read_h5ad(tmp_path / "cells.h5ad")
    assert_array_equal(adata.obs["mine"], np.array(["Basal", "2", "cluster 2"])[model.labels_])
    assert_allclose(adata.obs["mine_confidence"], model.confidence_)
    assert_allclose(adata.obsm["X_mine"], model.transform(adata))
    graph = adata.obsp["mine_connectivities"]
    assert ((graph != graph.T).nnz, graph.max(), graph.diagonal().max()) == (0, 1, 0)
    cosines = adata.obsm["X_mine"] @ adata.obsm["X_mine"].T - 2 * np.eye(90)
    assert_array_equal(graph.toarray()[np.arange(90), cosines.argmax(axis=1)], 1)


def test_other_cells_with_the_same_names_are_predicted():
    model, others = SubspaceClustering(3).fit(cells()), cells(1, GROUPS[::-1])
    others.X[0] = np.nan
    with pytest.warns(UserWarning, match="no data"):
        annotate(others, model)
    assert_array_equal(others.obs["subspan"].cat.codes, [-1, *model.labels_[::-1][1:]])
    assert others.obsp["subspan_connectivities"][0].nnz == 0


def test_the_matrix_that_the_model_was_given_is_found():
    adata = cells()
    adata.layers["counts"], adata.obsm["X_pca"], adata.X = adata.X, adata.X[:, :5], -adata.X
    for matrix in (adata.layers["counts"], adata.obsm["X_pca"]):
        annotate(adata, model := SubspaceClustering(3).fit(matrix))
        assert_allclose(adata.obsm["X_subspan"], model.transform(matrix))
    with pytest.raises(InputError, match="90 cells"):
        annotate(adata, model, X=matrix[:50])


def test_the_embedding_is_corrected_for_the_models_cohorts():
    adata = cells()
    adata.obs["site"] = np.repeat(["a", "b"], 45)
    rng = np.random.default_rng(0)
    adata.X = rng.normal(rng.normal(0, 3, (3, 12))[GROUPS]) + np.outer(
        np.arange(90) >= 45, rng.normal(0, 2, 12)
    )
    annotate(adata, model := SubspaceClustering(3).fit(adata, cohort="site"))
    assert_allclose(adata.obsm["X_subspan"], model.transform(adata, cohort="site"))
    del adata.obs["site"]
    with pytest.raises(InputError, match="cohort="):
        annotate(adata, model)


@pytest.mark.parametrize("estimator", [SubspaceClustering, GMPMVC])
def test_a_mudata_is_annotated_in_its_own_order(estimator):
    mdata = multimodal()
    annotate(mdata, estimator(3).fit(mdata))
    assert pd.crosstab(mdata.obs["subspan"].to_numpy(), GROUPS[mdata.obs_names.astype(int)]).max().sum() == 90


def test_scanpy_runs_on_the_result(monkeypatch):
    # Compiling UMAP takes far longer than running it in Python on so few cells.
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    with warnings.catch_warnings(action="ignore"):
        scanpy = pytest.importorskip("scanpy")
        import umap  # noqa: F401
    for data in (multimodal(), adata := cells()):
        annotate(data, model := SubspaceClustering(3).fit(data))
        with warnings.catch_warnings(action="ignore"):
            scanpy.tl.umap(data, neighbors_key="subspan", maxiter=10)
        assert np.isfinite(data.obsm["X_umap"]).all()
    with warnings.catch_warnings(action="ignore"):
        scanpy.tl.rank_genes_groups(adata, "subspan", method="t-test")
    best = adata.uns["rank_genes_groups"]["names"][0]
    assert [best[str(label)] for label in model.labels_] == [f"gene{group}" for group in GROUPS]

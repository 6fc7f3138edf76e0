"""What a model file of format 2 holds.

Every word here is a name in the file. `name=attribute` ties it to an attribute that is called otherwise, so
code can be renamed with no change to the format. To add or drop a name, raise `FORMAT` and add a migration.
"""

from importlib import import_module

FORMAT = 2

PARTS = {
    "view": ("views.ViewSchema", "name form row_shape features"),
    "extractor": ("features.extractors.Extractor", "source kind shape encoder terms revision levels"),
    "extractors": ("features.extractors.Extractors", "derived"),
    "preparation": ("prepare.recipes.Preparation", "recipe unit centre scale"),
    "correction": ("prepare.cohorts.Correction", "gain offset"),
    "count_scale": ("prepare.scale.CountScale", "peaks whole"),
    "value_scale": ("prepare.scale.ValueScale", "values sizes row_sizes noise axes pattern"),
    "preprocessor": ("prepare.preprocessor.Preprocessor", "extractors recipes cohorts"),
    "projection": (
        "cluster.projection.Projection",
        "geometry preparation centre axes gains placeholders radial_power signal",
    ),
    "factors": ("cluster.latent.Factors", "mean loadings noise"),
    "space": ("cluster.space.Space", "projections weights factors"),
    "gaussians": ("cluster.gaussians.Gaussians", "axes shifts slopes intercepts sure_margin sure_fit"),
    "classifier": (
        "cluster.classify.Classifier",
        "space completed mask labels subspaces digests centres_say",
    ),
    "prototypes": ("cluster.prototypes.Prototypes", "space points sharpness coefficients"),
    "history": ("stream.history.History", "events"),
    "memory": ("stream.memory.Memory", "names rows mask ids labels batches held digests"),
    "references": ("stream.novelty.References", "preparation centre rows labels radius floor usual spread"),
    "novelty": ("stream.novelty.Novelty", "views weights ordinary"),
    "outcome": (
        "stream.model.Outcome",
        "ids labels confidence doubtful digests repeated claimed contradicted",
    ),
    "levels": ("stream.model.Levels", "ids digests labels evidence chosen"),
    "model": (
        "stream.model.Model",
        "preprocessor classifier novelty memory history seed last levels tallies fingerprints names known "
        "pinned scales watched learned provisional",
    ),
    "generator": ("gmpmvc.generation.Generator", "projections factors"),
    "image_input": ("jssc.inputs.ImageInput", "recipe shape"),
    "table_input": ("jssc.inputs.TableInput", "preparation axes"),
    "backbone": ("jssc.model.Backbone", "prepare encoder bases penalty alpha"),
    "network": ("jssc.model.Model", "backbone axes head memory memory_labels"),
}
"""By name in the file, the only classes that opening one builds, and their fields."""

OPTIONAL = "feature_names=feature_names_in_ output=_sklearn_output_config"
_INPUT = "views=schema_ n_features=n_features_in_"
_LAST_CALL = "labels=labels_ confidence=confidence_ ids=sample_ids_ n_clusters=n_clusters_"
ESTIMATORS = {
    "auto": f"{_INPUT} model=_model",
    "gmpmvc": f"{_INPUT} {_LAST_CALL} preprocessor=_preprocessor generator=_generator classifier=_classifier "
    "memory=_memory latent=latent_ completed=completed_views_ affinity=affinity_ residuals=residuals_ "
    "n_iter=n_iter_ converged=converged_",
    "jssc": f"{_INPUT} {_LAST_CALL} network=model_ doubtful=doubtful_ tallies=tallies_ history=events_ "
    "losses=loss_history_",
}
"""By method, what a fit leaves, beside the parameters and the `OPTIONAL` attributes of any estimator."""


def attributes(words: str) -> dict[str, str]:
    """The attribute behind each name."""
    return {word.partition("=")[0]: word.rpartition("=")[2] for word in words.split()}


def part_class(kind: str) -> type:
    """Imported only when a file holds it, so that a model of one method needs no library of another."""
    module, _, name = PARTS[kind][0].rpartition(".")
    return getattr(import_module(f"subspan.{module}"), name)

import json

import numpy as np
import pytest

from subspan import InputError
from subspan.features import encode, fit_extractors
from subspan.features.encoder import load_encoder
from subspan.views import as_views

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

IMAGES = np.random.default_rng(0).integers(0, 256, (3, 28, 28, 3), np.uint8)
IMAGES[:, 0, 0] = 255


def save(network, folder):
    network.eval().save_pretrained(folder)
    settings = {"image_processor_type": "ViTImageProcessor", "size": {"height": 28, "width": 28}}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return network


def tiny_dino(folder):
    config = transformers.Dinov2Config(
        hidden_size=8, num_hidden_layers=1, num_attention_heads=2, image_size=28
    )
    return save(transformers.Dinov2Model(config), folder)


def pixel_values(folder):
    return transformers.AutoImageProcessor.from_pretrained(folder)(list(IMAGES), return_tensors="pt")


def test_the_embedding_is_what_the_library_pools(tmp_path):
    expected = tiny_dino(tmp_path)(**pixel_values(tmp_path)).pooler_output.detach()
    np.testing.assert_allclose(encode(IMAGES, tmp_path), expected, atol=1e-4)
    np.testing.assert_allclose(encode(IMAGES / 255, tmp_path), expected, atol=1e-4)


def test_a_convolutional_classifier_gives_its_pooled_features(tmp_path):
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1])
    network = save(transformers.ResNetForImageClassification(config), tmp_path)
    expected = network.resnet(**pixel_values(tmp_path)).pooler_output.detach().flatten(1)
    np.testing.assert_allclose(encode(IMAGES, tmp_path), expected, atol=1e-4)


def test_an_image_goes_through_the_network_once(tmp_path):
    tiny_dino(tmp_path)
    sizes = []
    load_encoder(tmp_path).network.register_forward_hook(lambda _, __, output: sizes.append(len(output[0])))
    first, again = encode(IMAGES[:2], tmp_path), encode(IMAGES[[2, 1, 2, 0]], tmp_path)
    assert sizes == [2, 1]
    np.testing.assert_array_equal(again[[3, 1, 0]], [*first, again[2]])


def test_a_folder_is_remembered_by_its_whole_path(tmp_path, monkeypatch):
    tiny_dino(tmp_path / "net")
    monkeypatch.chdir(tmp_path)
    views = as_views({"photos": IMAGES[:, :9, :13, 0]})
    extractors = fit_extractors(views, encoder="net")
    assert extractors.recipes == {"photos:embedding": "embedding"}
    assert extractors.derived[0].encoder == str(tmp_path / "net")
    assert extractors.apply(views).views[0].rows().shape == (3, 8)
    assert extractors.apply(views.subset(slice(0))).views[0].rows().shape == (0, 8)


def test_pickled_weights_are_not_opened(tmp_path):
    torch.save(tiny_dino(tmp_path).state_dict(), tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").unlink()
    with pytest.raises(InputError, match="safetensors"):
        encode(IMAGES, tmp_path)


def test_absent_weights_are_not_filled_at_random(tmp_path):
    config = tiny_dino(tmp_path).config
    config.num_hidden_layers = 2
    config.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="lacks weights"):
        encode(IMAGES, tmp_path)

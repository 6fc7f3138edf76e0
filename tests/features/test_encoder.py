import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from subspan import InputError, SubspaceClustering, explain, load
from subspan.features import encode, fit_extractors
from subspan.features.checkpoint import checkpoint
from subspan.features.encoder import load_encoder
from subspan.features.extractors import Extractor
from subspan.views import as_views

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
safetensors = pytest.importorskip("safetensors.torch")

IMAGES = np.random.default_rng(0).integers(0, 120, (3, 30, 44, 3), np.uint8)
WORDS = ["red", "fox", "hen", "blue", "sea", "sky", "query"]
TEXTS = ["red fox", "blue sea blue sky red hen red fox", "hen", "sky fox sea"]
SMALL = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
VISION = SMALL | {"image_size": 28, "patch_size": 14}
TEXT = SMALL | {"vocab_size": 12, "max_position_embeddings": 16}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def write(folder, name, settings):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(json.dumps(settings))


def for_images(network, folder):
    network.eval().save_pretrained(folder)
    sizes = {"size": {"shortest_edge": 32}, "crop_size": {"height": 28, "width": 28}}
    write(folder, "preprocessor_config.json", {"image_processor_type": "CLIPImageProcessor"} | sizes)
    return network


def for_text(network, folder):
    network.eval().save_pretrained(folder)
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    transformers.BertTokenizer({token: at for at, token in enumerate(tokens)}).save_pretrained(folder)
    return network


def tiny_dino(folder):
    return for_images(transformers.Dinov2Model(transformers.Dinov2Config(**VISION)), folder)


def tiny_bert(folder, *steps):
    network = for_text(transformers.BertModel(transformers.BertConfig(**TEXT)), folder)
    modules = [{"path": "", "type": "sentence_transformers.models.Transformer"}]
    for at, (kind, settings) in enumerate(steps, 1):
        modules.append({"path": f"{at}_{kind}", "type": f"sentence_transformers.models.{kind}"})
        write(folder, f"{at}_{kind}/config.json", settings)
    write(folder, "modules.json", modules)
    return network


def pixel_values(folder):
    return transformers.AutoImageProcessor.from_pretrained(folder)(list(IMAGES), return_tensors="pt")


def token_states(network, folder, texts=TEXTS, **options):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return [
        network(**tokenizer(text, return_tensors="pt", **options))[0][0].detach().numpy() for text in texts
    ]


def rows_seen(folder, form):
    sizes = []
    network = load_encoder(checkpoint(str(folder)), form)[0].network
    network.register_forward_hook(lambda _, __, output: sizes.append(len(output[0])))
    return sizes


def dual(kind):
    text = TEXT | {"bos_token_id": 2, "eos_token_id": 3, "pad_token_id": 0}
    return getattr(transformers, f"{kind}Model")(
        getattr(transformers, f"{kind}Config")(text_config=text, vision_config=VISION)
    )


def unmasked(network, inputs):
    network.config.mask_ratio = 0.0
    return network.vit(**inputs).last_hidden_state[:, 0]


IMAGE_MODELS = {
    "dino": (
        lambda: transformers.Dinov2Model(transformers.Dinov2Config(**VISION)),
        lambda net, x: net(**x)[1],
    ),
    "vit": (
        lambda: transformers.ViTModel(transformers.ViTConfig(**VISION)),
        lambda net, x: net(**x)[0][:, 0],
    ),
    "resnet": (
        lambda: transformers.ResNetForImageClassification(
            transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1])
        ),
        lambda net, x: net.resnet(**x).pooler_output.flatten(1),
    ),
    "clip": (lambda: dual("CLIP"), lambda net, x: net.visual_projection(net.vision_model(**x).pooler_output)),
    "clip tower": (
        lambda: transformers.CLIPVisionModelWithProjection(transformers.CLIPVisionConfig(**VISION)),
        lambda net, x: net(**x).image_embeds,
    ),
    "siglip": (lambda: dual("Siglip"), lambda net, x: net.vision_model(**x).pooler_output),
    "mae": (
        lambda: transformers.ViTMAEForPreTraining(
            transformers.ViTMAEConfig(**VISION, **{f"decoder_{key}": size for key, size in SMALL.items()})
        ),
        unmasked,
    ),
}


@pytest.mark.parametrize(("build", "pool"), IMAGE_MODELS.values(), ids=IMAGE_MODELS)
def test_images_are_prepared_and_pooled_as_their_model_does(tmp_path, build, pool):
    network = for_images(build(), tmp_path)
    assert_allclose(encode(IMAGES, tmp_path), pool(network, pixel_values(tmp_path)).detach(), atol=1e-4)


def test_dark_images_stay_dark_on_any_scale(tmp_path):
    tiny_dino(tmp_path)
    expected, extractors = encode(IMAGES, tmp_path), fit_extractors(as_views(IMAGES), encoder=tmp_path)
    for same in (IMAGES / 255, IMAGES.astype(float), IMAGES.astype(int)):
        assert_allclose(encode(same, tmp_path), expected, atol=1e-5)
        assert_allclose(extractors.derived[0].apply(same), expected, atol=1e-5)
    assert np.abs(encode(2 * IMAGES, tmp_path) - expected).max() > 0.01
    binary = fit_extractors(masks := as_views(IMAGES > 60), encoder=tmp_path).apply(masks).views[0]
    assert_allclose(binary.rows(), encode(np.uint8(255) * (IMAGES > 60), tmp_path), atol=1e-5)
    bright = np.concatenate([2 * IMAGES, IMAGES // 8])
    deep = fit_extractors(as_views(257 * bright.astype(np.uint16)), encoder=tmp_path).derived[0]
    assert_allclose(deep.apply(257 * bright[3:].astype(np.uint16)), encode(bright, tmp_path)[3:], atol=1e-5)


def test_a_format_1_extractor_still_stretches_its_images(tmp_path):
    network, images = tiny_dino(tmp_path), IMAGES[:, :28, :28]
    processor = transformers.AutoImageProcessor.from_pretrained(tmp_path)
    scaled = (images / images.max(axis=(1, 2, 3), keepdims=True) - processor.image_mean) / processor.image_std
    expected = network(torch.tensor(scaled).float().permute(0, 3, 1, 2))[0][:, 0].detach()
    assert_allclose(
        Extractor("a", "embedding", (28, 28, 3), str(tmp_path)).apply(images), expected, atol=1e-4
    )


@pytest.mark.parametrize(
    ("settings", "pool"),
    [
        ({}, lambda states: states.mean(0)),
        (
            {"pooling_mode_cls_token": True, "pooling_mode_max_tokens": True},
            lambda s: np.append(s[0], s.max(0)),
        ),
        ({"pooling_mode": "lasttoken"}, lambda states: states[-1]),
        ({"pooling_mode": ["weightedmean"]}, lambda s: np.average(s, 0, np.arange(1, len(s) + 1))),
        ({"pooling_mode": "mean_sqrt_len_tokens"}, lambda states: states.sum(0) / np.sqrt(len(states))),
    ],
)
def test_texts_are_pooled_as_their_model_says(tmp_path, settings, pool):
    network = tiny_bert(tmp_path, ("Pooling", settings))
    assert_allclose(encode(TEXTS, tmp_path), list(map(pool, token_states(network, tmp_path))), atol=1e-5)


def test_a_text_models_prompt_length_and_later_steps_are_followed(tmp_path):
    dense = {"activation_function": "torch.nn.modules.activation.Tanh"}
    network = tiny_bert(tmp_path, ("Pooling", {"include_prompt": False}), ("Dense", dense), ("Normalize", {}))
    weights = {"linear.weight": torch.randn(3, 8), "linear.bias": torch.randn(3)}
    safetensors.save_file(weights, tmp_path / "2_Dense" / "model.safetensors")
    write(tmp_path, "sentence_bert_config.json", {"max_seq_length": 6})
    write(
        tmp_path,
        "config_sentence_transformers.json",
        {"prompts": {"q": "query "}, "default_prompt_name": "q"},
    )
    states = token_states(
        network, tmp_path, [f"query {text}" for text in TEXTS], truncation=True, max_length=6
    )
    rows = np.tanh(
        [
            weights["linear.weight"].numpy() @ one[2:].mean(0) + weights["linear.bias"].numpy()
            for one in states
        ]
    )
    assert_allclose(encode(TEXTS, tmp_path), rows / np.linalg.norm(rows, axis=1, keepdims=True), atol=1e-5)


def test_clip_gives_its_text_features(tmp_path):
    network = for_text(dual("CLIP"), tmp_path)
    tokens = transformers.AutoTokenizer.from_pretrained(tmp_path)(TEXTS, padding=True, return_tensors="pt")
    expected = network.text_projection(network.text_model(tokens["input_ids"]).pooler_output).detach()
    assert_allclose(encode(TEXTS, tmp_path), expected, atol=1e-5)


def test_a_model_weighs_a_texts_embedding_and_its_words_alike(tmp_path):
    tiny_bert(tmp_path)
    texts = np.array(["red fox", "the red hen hen hen", "sea", "the"])
    rows = fit_extractors(as_views(texts[:1]), encoder=tmp_path).derived[0].apply(texts)
    embeddings, words = encode(texts, tmp_path), rows[:, 8:]
    assert_allclose(rows[:, :8], embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True), atol=1e-6)
    shared = np.log(2) / np.sqrt(2) / np.hypot(np.log(2), np.log(4))
    assert_allclose(words[:2] @ words.T, [[1, shared, 0, 0], [shared, 1, 0, 0]], atol=1e-6)


def test_an_image_goes_through_the_network_once(tmp_path):
    tiny_dino(tmp_path)
    sizes = rows_seen(tmp_path, "images")
    first, again = encode(IMAGES[:2], tmp_path), encode(IMAGES[[2, 1, 2, 0]], tmp_path)
    assert sizes == [2, 1]
    assert_array_equal(again[[3, 1, 0]], [*first, again[2]])


def test_the_memory_of_embeddings_is_bounded(tmp_path, monkeypatch):
    tiny_bert(tmp_path)
    monkeypatch.setattr("subspan.features.encoder._REMEMBERED_NUMBERS", 2 * 8)
    sizes = rows_seen(tmp_path, "text")
    assert_allclose(encode(TEXTS, tmp_path), encode(TEXTS, tmp_path), atol=1e-5)
    assert sizes == [4, 2]


def test_a_text_is_encoded_once_through_a_fit_its_refits_a_save_and_an_update(tmp_path):
    tiny_bert(tmp_path / "net")
    sizes, rng = rows_seen(tmp_path / "net", "text"), np.random.default_rng(0)
    texts = np.array([" ".join(rng.choice(WORDS[at % 2 * 3 :][:3], 8)) for at in range(80)])
    model = SubspaceClustering(2, encoder=tmp_path / "net").fit(texts[:60])
    explain.stability(model, texts[:60])
    model.save(tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict(texts), model.predict(texts))
    model.partial_fit(texts[60:])
    assert sum(sizes) == len(set(texts))


def test_each_view_gets_the_encoder_that_suits_it(tmp_path, monkeypatch):
    tiny_dino(tmp_path / "eye"), tiny_bert(tmp_path / "ear")
    monkeypatch.chdir(tmp_path)
    views = as_views({"photos": IMAGES[..., 0], "notes": np.array(TEXTS[:3]), "size": np.eye(3)})

    def used(encoder):
        return {
            one.source: one.encoder for one in fit_extractors(views, encoder=encoder).derived if one.encoder
        }

    assert used("eye") == {"photos": str(tmp_path / "eye")}
    assert used("ear") == used({"notes": tmp_path / "ear"}) == {"notes": str(tmp_path / "ear")}
    both = fit_extractors(views, encoder={"photos": "eye", "notes": "ear"})
    assert [view.rows().shape for view in both.apply(views.subset(slice(0)))][-2:] == [(0, 8 + 1024), (0, 3)]
    with pytest.raises(InputError, match=r"names 'size', but .* 'photos', 'notes'"):
        used({"size": "eye"})
    with pytest.raises(InputError, match="is not for text"):
        fit_extractors(views, encoder={"notes": "eye"}).apply(views)


def test_an_encoder_that_has_changed_or_gone_is_refused(tmp_path):
    tiny_bert(tmp_path / "net")
    extractors = fit_extractors(views := as_views(np.array(TEXTS)), encoder=tmp_path / "net")
    tiny_bert(tmp_path / "net")
    with pytest.raises(InputError, match="has changed since"):
        extractors.apply(views)
    (tmp_path / "net").rename(tmp_path / "moved")
    with pytest.raises(InputError, match="is not there"):
        extractors.apply(views)


def test_a_timm_model_without_timm_says_so(tmp_path):
    if transformers.utils.is_timm_available():
        pytest.skip("timm is installed")
    write(tmp_path, "config.json", {"architecture": "resnet18", "num_classes": 2, "pretrained_cfg": {}})
    with pytest.raises(InputError, match="pip install timm"):
        encode(IMAGES, tmp_path)


def test_an_unknown_step_is_not_skipped(tmp_path):
    tiny_bert(tmp_path, ("LSTM", {}))
    with pytest.raises(InputError, match="cannot run, '1_LSTM'"):
        encode(TEXTS, tmp_path)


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

import numpy as np
import pytest
from scipy import ndimage
from skimage import feature, filters

from subspan import InputError, features
from subspan.features import wavelets

DEFAULT = [features.pixels, features.local_contrast, features.scattering]
ALL = [*DEFAULT, features.intensity, features.lbp, features.gabor]


def photos(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def literal_modulus(signal, step, angle):
    """One two-dimensional filter, summed over a mirrored image at each output position."""
    sigma, reach = 1.1 * step, 40
    padded = np.pad(signal, reach, "symmetric")
    directions = np.array([np.cos(angle), np.sin(angle)])
    result = np.empty([side // step for side in signal.shape])
    for place in np.ndindex(result.shape):
        factors = []
        for axis in (0, 1):
            offsets = np.arange(padded.shape[axis]) - reach - (place[axis] * step + (step - 1) / 2)
            envelope = np.exp(-(offsets**2) / (2 * sigma**2))
            envelope /= envelope.sum()
            wave = envelope * np.exp(0.75j * np.pi / step * directions[axis] * offsets)
            factors.append(wave - wave.sum() * envelope * (axis == abs(directions).argmax()))
        result[place] = abs((np.outer(*factors) * padded).sum())
    return result


def literal_mean(signal):
    padded = np.pad(signal, 40, "symmetric")
    weights = []
    for side in signal.shape:
        offsets = np.arange(-40, side + 40) - ((np.arange(4)[:, None] + 0.5) * side / 4 - 0.5)
        bells = np.exp(-0.5 * (offsets / (0.1 * side)) ** 2)
        weights.append(bells / bells.sum(axis=1, keepdims=True))
    return (weights[0] @ padded @ weights[1].T).ravel()


def test_scattering_is_the_literal_cascade():
    image = np.random.default_rng(0).random((16, 12))
    angles = np.arange(6) * np.pi / 6
    paths = [image]
    for step, later in [(1, (2, 4)), (2, (2,)), (4, ())]:
        firsts = [literal_modulus(image, step, angle) for angle in angles]
        paths += firsts
        paths += [literal_modulus(first, gap, angle) for gap in later for angle in angles for first in firsts]
    found = wavelets.scatter(image[None].astype(np.float32))[0]
    np.testing.assert_allclose(found, [literal_mean(path) for path in paths], atol=2e-5)


def test_scattering_changes_less_under_a_shift_than_under_a_turn():
    stripes = np.tile(1 + np.sin(1.2 * np.arange(33)), (32, 1))
    base, shifted, turned = features.scattering([stripes[:, :32], stripes[:, 1:], stripes[:, :32].T])
    assert np.linalg.norm(base - shifted) < 0.25 * np.linalg.norm(base - turned)


def test_local_contrast_ignores_uneven_light():
    scene = ndimage.gaussian_filter(np.random.default_rng(0).random((32, 32)), 0.7)
    lit = [scene * np.linspace(0.2, 1, 32), scene * np.linspace(1, 0.2, 32)]
    assert np.corrcoef(features.local_contrast(lit))[0, 1] > 0.9
    assert np.corrcoef(features.pixels(lit))[0, 1] < 0


def test_the_papers_views_are_those_of_scikit_image():
    images = photos(3, 24, 20)
    np.testing.assert_array_equal(features.intensity(images), images.reshape(3, -1))
    for image, counts, magnitudes in zip(images, features.lbp(images), features.gabor(images), strict=True):
        cells = feature.local_binary_pattern(image, 8, 1, "nri_uniform").astype(int).reshape(4, 6, 4, 5)
        expected = [np.bincount(cells[i, :, j].ravel(), minlength=59) for i, j in np.ndindex(4, 4)]
        np.testing.assert_array_equal(counts, np.ravel(expected))
        responses = [np.hypot(*filters.gabor(image / 1.0, 0.25, turn * np.pi / 4)) for turn in range(4)]
        np.testing.assert_allclose(magnitudes, np.array(responses)[:, ::2, ::2].ravel(), atol=1e-3)


@pytest.mark.parametrize("function", ALL)
@pytest.mark.parametrize("shape", [(1, 1), (2, 7), (28, 28), (9, 11, 3), (130, 90, 3), (1, 3000)])
def test_any_size_works_and_each_row_stands_alone(function, shape):
    images = photos(4, *shape)
    images[1], images[2] = 0, 200
    rows = function(images)
    assert rows.dtype == np.float32
    assert np.isfinite(rows).all()
    assert rows.shape[1] <= 7000
    np.testing.assert_allclose(function(images[3:]), rows[3:], atol=2e-3)
    assert function(images[:0]).shape == (0, rows.shape[1])


@pytest.mark.parametrize("function", DEFAULT)
def test_the_value_range_does_not_matter(function):
    images = photos(3, 16, 16)
    images[:, 0, 0] = 0
    for other in (images / 255, images.astype(np.uint16) * 257, images / 127.5 - 1):
        np.testing.assert_allclose(function(other), function(images), atol=1e-3)


def test_a_missing_pixel_gets_the_mean_of_its_image():
    images = np.array([[[1, 2], [6, np.nan]]])
    np.testing.assert_array_equal(features.intensity(images), [[1, 2, 6, 3]])
    assert np.isnan(images[0, 1, 1])


def test_what_is_not_a_stack_of_images_is_refused():
    with pytest.raises(InputError, match=r"\(5, 8\)"):
        features.scattering(np.ones((5, 8)))

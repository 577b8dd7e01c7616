import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import tiepoint

ASSETS = Path(__file__).resolve().parents[2] / "assets"
PHOTOS = [ASSETS / "panorama-left.jpg", ASSETS / "panorama-right.jpg"]


@pytest.fixture(scope="module")
def scene():
    return tiepoint.stitch(PHOTOS, scale=0.4, crop=True).image


def halves(whole):
    return [whole[:, :450], whole[:, 250:]]


def test_files_give_the_known_cameras_and_survive_pickling():
    result = pickle.loads(pickle.dumps(tiepoint.stitch(PHOTOS, scale=0.25, alpha=True)))
    left, right = result.photos
    cosine = left.rotation[:, 2] @ right.rotation[:, 2]
    assert np.degrees(np.arccos(cosine)) == pytest.approx(25.95, abs=0.1)
    assert left.focal_length == pytest.approx(1497.7, abs=5)
    assert result.image.shape == (*result.alignment.size[::-1], 4)
    assert set(np.unique(result.image[..., 3])) == {0, 255}


def test_a_camera_is_a_matrix_or_a_file(tmp_path):
    K = [[1490, 0, 539.5], [0, 1490, 404.5], [0, 0, 1]]
    np.savetxt(tmp_path / "camera.txt", K)
    for camera in (K, tmp_path / "camera.txt"):
        photo = tiepoint.stitch(PHOTOS, scale=0.1, camera=camera).photos[0]
        assert (photo.focal_length, photo.lens) == (1490, "rectilinear")
    # These coefficients make a fisheye's radius the tangent of the angle, as a pinhole's is.
    tangent = [1 / 3, 2 / 15, 17 / 315, 62 / 2835]
    left, right = tiepoint.stitch(
        PHOTOS, scale=0.1, camera=K, distortion=tangent, lens="fisheye"
    ).photos
    assert left.lens == "fisheye"
    cosine = left.rotation[:, 2] @ right.rotation[:, 2]
    assert np.degrees(np.arccos(cosine)) == pytest.approx(26.07, abs=0.1)
    with pytest.raises(ValueError, match="camera as a matrix"):
        tiepoint.stitch(PHOTOS, distortion=tangent)


@pytest.mark.parametrize(
    "change", [lambda a: a, lambda a: a[..., ::-1], lambda a: a[..., 1] * np.uint16(16)]
)
def test_crops_of_an_array_give_it_back(scene, change):
    whole = change(scene)
    np.testing.assert_array_equal(tiepoint.stitch(halves(whole)).image, whole, strict=True)


def test_a_mask_keeps_pixels_out(scene):
    left, right = halves(scene)
    mask = np.ones(left.shape[:2], bool)
    mask[:, 400:] = False
    result = tiepoint.stitch([left * mask[..., None], right], mask=[mask, None])
    np.testing.assert_array_equal(result.image, scene)


def test_an_alignment_maps_points_and_serves_other_frames(scene, tmp_path):
    stray = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)
    first = tiepoint.stitch([stray, *halves(scene)])
    assert [photo.index for photo in first.left_out] == [0]
    np.testing.assert_allclose(first.alignment.to_panorama(2, [[10, 20]]), [[260, 20]])
    np.testing.assert_allclose(
        first.alignment.to_photo(2, [[260, 20], [5, 5]]), [[10, 20], [np.nan, np.nan]]
    )
    with pytest.raises(ValueError, match="photo 0"):
        first.alignment.to_panorama(0, [[0, 0]])
    first.alignment.save(tmp_path / "rig.json")
    blank = np.full_like(scene, 77)
    again = tiepoint.stitch([stray, *halves(blank)], alignment=tmp_path / "rig.json")
    np.testing.assert_array_equal(again.image, blank)


def test_unrelated_photos_give_a_reason_and_no_file(scene, tmp_path):
    result = tiepoint.stitch([scene[:, :300], scene[:, -300:]], output=tmp_path / "out.jpg")
    assert not result and result.image is None and "joined" in result.reason
    assert not list(tmp_path.iterdir())


def test_a_folder_streams_to_a_file_but_never_over_an_input(tmp_path):
    for photo in PHOTOS:
        shutil.copy(photo, tmp_path)
    with pytest.raises(OSError, match=PHOTOS[0].name):
        tiepoint.stitch(tmp_path, output=tmp_path / PHOTOS[0].name)
    result = tiepoint.stitch(tmp_path, output=tmp_path / "out.png", scale=0.2)
    assert result.ok and result.image is None
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_an_exception_from_progress_comes_through():
    def interrupt(stage, share):
        raise KeyboardInterrupt(stage)

    with pytest.raises(KeyboardInterrupt):
        tiepoint.stitch(PHOTOS, progress=interrupt)


def test_misuse_names_the_value():
    with pytest.raises(ValueError, match="scale is 0"):
        tiepoint.stitch(PHOTOS, scale=0)
    with pytest.raises(TypeError, match="projektion"):
        tiepoint.stitch(PHOTOS, projektion="plane")
    with pytest.raises(ValueError, match="1 was given"):
        tiepoint.stitch(PHOTOS[0])

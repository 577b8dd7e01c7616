import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tiepoint

ASSETS = Path(__file__).resolve().parents[2] / "assets"
BOXES = ASSETS / "boxes-a.jpg", ASSETS / "boxes-b.jpg"
LENS = ASSETS / "boxes-camera.yml"


def clouds(seed=0):
    """Smooth random grey levels, 300 x 400."""
    spectrum = np.fft.rfft2(np.random.default_rng(seed).normal(size=(300, 400)))
    frequency = np.hypot(np.fft.fftfreq(300)[:, None], np.fft.rfftfreq(400))
    picture = np.fft.irfft2(spectrum * np.exp(-((frequency / 0.1) ** 2)))
    return np.clip(128 + 40 * picture / picture.std(), 0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    "convert",
    [lambda x: x, lambda x: np.dstack([x] * 3)[..., ::-1], lambda x: x.astype(np.uint16) * 9],
    ids=["grey", "strided colour", "16 bits"],
)
def test_arrays_give_the_true_shift(convert):
    whole = convert(clouds())
    a, b = whole[:, :350], whole[20:, 50:]
    matches = tiepoint.match(a, b)
    assert matches.ok and matches.size_b == (350, 280) and len(matches.quality) == len(matches)
    assert np.median(matches.a - matches.b, axis=0) == pytest.approx((50, 20), abs=0.02)
    found = tiepoint.homography_between(a, b, model="similarity", features="orb")
    assert found.matrix[:2, 2] == pytest.approx((-50, -20), abs=0.02)
    assert len(found.inliers) == len(found.matches)


def test_a_mask_keeps_matches_out():
    mask = np.ones((300, 400), bool)
    mask[:, :200] = False
    assert tiepoint.match(clouds(), clouds(), mask_a=mask).a[:, 0].min() > 200


def test_a_fisheye_gives_arrays_only_to_a_caller_who_expects_one(tmp_path):
    path = tmp_path / "lens.yml"
    path.write_text("intrinsics: [9, 9, 5, 4]\nD: [0.1, 0, 0, 0]\ndistortion_model: equidistant")
    with pytest.raises(OSError, match='lens="fisheye"'):
        tiepoint.read_camera(path)
    assert tiepoint.read_camera(path, lens="fisheye")[1].tolist() == [0.1, 0, 0, 0]


def test_pose_from_a_calibration_file_or_its_arrays():
    truth = json.loads((ASSETS / "boxes-truth.json").read_text())
    found = pickle.loads(pickle.dumps(tiepoint.pose_between(*BOXES, LENS)))
    assert found.rotation == pytest.approx(np.array(truth["rotation"]), abs=5e-4)
    assert found.translation == pytest.approx(truth["translation"], abs=1e-3)
    K, distortion = tiepoint.read_camera(LENS)
    again = tiepoint.pose_between(*BOXES, K, distortion_a=distortion)
    assert np.array_equal(again.rotation, found.rotation)
    assert np.array_equal(again.matches.b, found.matches.b)
    assert tiepoint.exif_camera(ASSETS / "panorama-left.jpg")[0, 0] == pytest.approx(
        1497.7, abs=0.1
    )


def test_hard_data_gives_a_status():
    assert tiepoint.homography_between(clouds(0), clouds(1)).matrix is None
    assert tiepoint.fundamental_between(clouds(), clouds()[10:]).status == "degenerate"
    blank = pickle.loads(pickle.dumps(tiepoint.match(clouds(), np.zeros((50, 50), np.uint8))))
    assert blank.status == "too_few_points" and blank.a.shape == (0, 2)


def test_misuse_is_named():
    with pytest.raises(OSError, match="gone.jpg"):
        tiepoint.match("gone.jpg", clouds())
    with pytest.raises(TypeError, match="photo_b.*float64"):
        tiepoint.match(clouds(), clouds() / 255)
    with pytest.raises(TypeError, match="photo_a.*NoneType"):
        tiepoint.match(None, clouds())
    with pytest.raises(ValueError, match=r"\(3, 300, 400\)"):
        tiepoint.match(np.stack([clouds()] * 3), clouds())
    with pytest.raises(TypeError, match="raito"):
        tiepoint.match(clouds(), clouds(), raito=0.7)
    with pytest.raises(ValueError, match="K_a"):
        tiepoint.pose_between(*BOXES, K_b=np.eye(3))


def test_a_pose_without_cameras_has_a_focal_length():
    found = pickle.loads(pickle.dumps(tiepoint.pose_between(*BOXES)))
    assert found.focal_length == pytest.approx(900, rel=0.08)


def test_a_folder_is_matched_around_a_broken_file(tmp_path):
    for photo in BOXES:
        shutil.copy(photo, tmp_path)
    (tmp_path / "a.jpg").write_text("broken")
    found = pickle.loads(pickle.dumps(tiepoint.match_all(tmp_path)))
    assert list(found.pairs) == [(1, 2)] and "a.jpg" in found.left_out[0]
    assert np.array_equal(found.pairs[1, 2].b, tiepoint.match(*BOXES).b)


def test_libvips_is_loaded_only_with_the_first_photo():
    script = (
        "import sys, tiepoint\n"
        "def loaded(): return 'libvips' in open('/proc/self/maps').read()\n"
        "assert not loaded()\n"
        "assert tiepoint.match(*sys.argv[1:]).ok and loaded()\n"
    )
    subprocess.run([sys.executable, "-c", script, *BOXES], check=True)

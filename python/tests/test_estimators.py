import pickle

import cv2
import numpy as np
import pytest
import tiepoint

H = np.array([[1.1, -0.1, -25], [0.07, 0.95, 30], [-2e-4, 1e-4, 1]])
K = np.array([[800, 0, 320], [0, 800, 240], [0, 0, 1.0]])
R = cv2.Rodrigues(np.radians([1.0, -5, 2]))[0]
T = np.array([-0.8, 0, 0.6])


def matches(seed=0, noise=0.0):
    """70 true matches, then 30 wrong ones."""
    rng = np.random.default_rng(seed)
    a = rng.uniform(0, 500, (100, 2))
    b = cv2.perspectiveTransform(a[None], H)[0] + rng.normal(0, noise, (100, 2))
    b[70:] = rng.uniform(0, 500, (30, 2))
    return a, b


def views(distortion=None):
    world = np.random.default_rng(0).uniform((-1.5, -1, 4), (1.5, 1, 8), (80, 3))
    poses = ((np.zeros(3), np.zeros(3)), (cv2.Rodrigues(R)[0], T))
    return world, *(cv2.projectPoints(world, r, t, K, distortion)[0] for r, t in poses)


def test_homography_with_its_evidence():
    result = tiepoint.find_homography(*matches())
    assert result and result.ok and result.status == "ok"
    np.testing.assert_allclose(result.matrix, H, atol=1e-7)
    assert result.inliers.tolist() == [True] * 70 + [False] * 30
    assert (result.inliers == (result.residuals <= result.threshold)).all()


@pytest.mark.parametrize(
    "form",
    [
        np.float32,
        np.asfortranarray,
        np.ndarray.tolist,
        lambda p: p[:, None],
        lambda p: p.astype(">f8"),
    ],
)
def test_array_forms(form):
    a, b = matches()
    np.testing.assert_allclose(tiepoint.find_homography(form(a), form(b)).matrix, H, atol=1e-3)


def test_no_model_is_none():
    a, b = matches()
    for result in (
        tiepoint.find_homography(a[70:], b[70:]),
        tiepoint.find_fundamental([], []),
        tiepoint.find_relative_pose(a[:3], b[:3], K, K),
    ):
        assert not result and not result.inliers.any()
        assert getattr(result, "matrix", None) is None and getattr(result, "rotation", None) is None
        assert pickle.loads(pickle.dumps(result)).status == result.status


@pytest.mark.parametrize(
    ("change", "error", "named"),
    [
        ({"b": np.zeros((60, 2))}, ValueError, "60"),
        ({"a": np.zeros((100, 3))}, ValueError, r"\(100, 3\)"),
        ({"a": [[1, 2], [3]]}, ValueError, "unequal"),
        ({"a": "points.csv"}, TypeError, "points.csv"),
        ({"a": None}, TypeError, "None"),
        ({"quality": [1, 2]}, ValueError, "quality has 2"),
        ({"size_a": 640}, TypeError, "size_a"),
        ({"treshold": 2}, TypeError, "treshold"),
        ({"threshold": -2}, ValueError, "-2"),
        ({"score": "best"}, ValueError, "magsac"),
    ],
)
def test_misuse_is_named(change, error, named):
    a, b = matches()
    with pytest.raises(error, match=named):
        tiepoint.find_homography(**{"a": a, "b": b} | change)


def test_poses_through_a_distorting_lens():
    lens = np.array([[-0.25, 0.08, 1e-3, -1e-3, 0.01]])
    lenses = {"distortion_a": lens, "distortion_b": lens}
    world, a, b = views(lens)
    pose = pickle.loads(pickle.dumps(tiepoint.find_relative_pose(a, b, K, K, **lenses)))
    assert pose.scene == "general" and pose.alternatives == [] and pose.inliers.all()
    points = tiepoint.triangulate(a, b, K, K, pose.rotation, pose.translation, **lenses)
    np.testing.assert_allclose(points, world, atol=1e-6)
    camera = tiepoint.find_absolute_pose(world, b, K, distortion=lens)
    np.testing.assert_allclose(np.c_[camera.rotation, camera.translation], np.c_[R, T], atol=1e-7)


@pytest.mark.parametrize("method", [0, cv2.LMEDS, cv2.RANSAC, cv2.RHO, cv2.USAC_MAGSAC])
def test_stand_in_for_opencv(method):
    a, b = (np.float32(points[:, None]) for points in matches())
    theirs, their_mask = cv2.findHomography(a, b, cv2.RANSAC, 2.0)
    ours, mask = tiepoint.cv.findHomography(a, b, method, 2.0)
    np.testing.assert_allclose(ours, theirs, atol=1e-3)
    np.testing.assert_array_equal(mask, their_mask.reshape(-1, 1), strict=True)
    assert tiepoint.cv.findHomography(a[70:], b[70:], method)[0] is None


def test_many_pairs_equal_a_loop_and_survive_bad_ones():
    pairs = [matches(seed, 0.5) for seed in range(20)]
    bad = [(pairs[0][0], pairs[0][1][:5]), "nonsense", {"a": "x", "b": "y"}]
    results = tiepoint.find_many(tiepoint.find_homography, bad + pairs, threads=3, seed=4)
    assert [result.status for result in results[:3]] == ["invalid"] * 3
    assert "has 5" in results[0].error
    for result, pair in zip(results[3:], pairs, strict=True):
        np.testing.assert_array_equal(result.matrix, tiepoint.find_homography(*pair, seed=4).matrix)
    (line,) = tiepoint.find_many(tiepoint.fit_hyperplane, [np.c_[0:9, 0:9]])
    np.testing.assert_allclose(np.abs(line.normal), 0.5**0.5)

    def find_homography(a, b):
        return None

    with pytest.raises(ValueError, match="Tiepoint's own"):
        tiepoint.find_many(find_homography, pairs)
    (pose,) = tiepoint.find_many(tiepoint.find_relative_pose, [views()[1:]], K_a=K, K_b=K)
    np.testing.assert_allclose(pose.translation, T, atol=1e-6)

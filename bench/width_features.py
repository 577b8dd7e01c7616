"""What bench/width.py times: for each feature, its inputs, its call, its command and its peers.

An input is two arrays, or photos. Peers are given the threshold that suits the generated noise.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import clouds
import cv2
import fits
import numpy as np
import stitch
import tiepoint

with suppress(ImportError):
    import poselib
with suppress(ImportError):
    import open3d

Array = Any
Random = np.random.Generator
PAIR_MATCHES = 500
SIZE = (1600, 1200)
THRESHOLD = 2.0


def camera_of(width: int, height: int) -> Array:
    return np.array([[width, 0, width / 2], [0, width, height / 2], [0, 0, 1]])


K = camera_of(*SIZE)
PINHOLE = {"model": "PINHOLE", "width": 1600, "height": 1200, "params": [1600, 1600, 800, 600]}


def moved(rng: Random, points: Array) -> Array:
    return points @ cv2.Rodrigues(rng.normal(0, 0.05, 3))[0] + rng.normal((0.8, 0, 0), 0.1)


def project(points: Array, camera: Array = K) -> Array:
    return (points @ camera.T)[..., :2] / points[..., 2:]


def spoilt(rng: Random, rows: Array, noise: float = 0.6) -> Array:
    """Adds noise, and shuffles half of the rows among themselves."""
    wrong = rng.permutation(len(rows))[: len(rows) // 2]
    rows = rows + rng.normal(0, noise, rows.shape)
    rows[wrong] = rows[np.roll(wrong, 1)]
    return rows


def scene(rng: Random, count: int, relief: float = 2) -> Array:
    rays = np.c_[rng.uniform((0, 0), SIZE, (count, 2)), np.ones(count)] @ np.linalg.inv(K).T
    return rays * rng.uniform(6 - relief, 6 + relief, (count, 1))


def two_views(rng: Random, count: int, relief: float = 2) -> tuple[Array, Array]:
    points = scene(rng, count, relief)
    return project(points), spoilt(rng, project(moved(rng, points)))


def turned_view(rng: Random, count: int) -> tuple[Array, Array]:
    a = project(scene(rng, count))
    similarity = cv2.getRotationMatrix2D((700, 500), rng.uniform(-40, 40), 0.9)
    return a, spoilt(rng, cv2.transform(a[None], similarity)[0])


def known_points(rng: Random, count: int) -> tuple[Array, Array]:
    points = scene(rng, count)
    return points, spoilt(rng, project(moved(rng, points)))


def paired_points(rng: Random, count: int) -> tuple[Array, Array]:
    points = scene(rng, count)
    return points, spoilt(rng, moved(rng, points), 0.005)


def many_pairs(rng: Random, count: int) -> Array:
    return np.concatenate([two_views(rng, PAIR_MATCHES, 0) for _ in range(count)], axis=1)


def table(rng: Random, count: int, columns: int) -> tuple[Array, Array]:
    x, y = fits.rows(count, columns, 0.3, int(rng.integers(2**32)))
    return x, y[:, None]


def scans(rng: Random, count: int) -> tuple[Array, Array]:
    return moved(rng, clouds.lump((0, 0, 1), count)), clouds.lump((0.7, 0, 0.7), count)


def sides(megapixels: float) -> tuple[int, int]:
    unit = 4 * round((megapixels * 1e6 / 12) ** 0.5 / 4)
    return 4 * unit, 3 * unit


def photo_pair(rng: Random, megapixels: float, relief: float) -> Iterable[Array]:
    """Two views of a painted surface, which is flat or has hills."""
    size = sides(megapixels)
    first = stitch.texture(*size)
    camera = camera_of(*size)
    x, y = np.meshgrid(*((np.arange(side // 4) + 0.5) * 4 - 0.5 for side in size))
    depth = 6 + relief * np.sin(7 * x / size[0] + rng.uniform(0, 6)) * np.cos(5 * y / size[1])
    points = np.dstack([x, y, np.ones_like(x)]) @ np.linalg.inv(camera).T * depth[..., None]
    where = cv2.resize(project(moved(rng, points), camera).astype(np.float32), size)
    return first, cv2.remap(first, where, None, cv2.INTER_LINEAR)


def photo_camera(path: Path) -> Array:
    return np.loadtxt(path.with_name("camera.txt"))


def sift_matches(*paths: Path) -> tuple[Array, Array]:
    """OpenCV's usual recipe, on photos shrunk while decoding to about Tiepoint's working size."""
    shrink = photo_camera(paths[0])[0, 0] / 750
    factor = max(each for each in (1, 2, 4, 8) if each <= max(shrink, 1))
    mode = getattr(cv2, f"IMREAD_REDUCED_GRAYSCALE_{factor}", cv2.IMREAD_GRAYSCALE)
    sift = cv2.SIFT.create(2000)
    (a, from_a), (b, from_b) = (sift.detectAndCompute(cv2.imread(p, mode), None) for p in paths)
    nearest = cv2.BFMatcher().knnMatch(from_a, from_b, 2)
    kept = [best for best, second in nearest if best.distance < 0.8 * second.distance]
    pairs = factor * np.array([(a[each.queryIdx].pt, b[each.trainIdx].pt) for each in kept])
    return pairs[:, 0], pairs[:, 1]


def opencv_homography(a: Array, b: Array) -> Array:
    return cv2.findHomography(a, b, cv2.USAC_MAGSAC, THRESHOLD)[0]


def opencv_pose(a: Array, b: Array, camera: Array = K) -> Array:
    essential, inliers = cv2.findEssentialMat(a, b, camera, cv2.USAC_MAGSAC, 0.99, THRESHOLD)
    return cv2.recoverPose(essential, a, b, camera, mask=inliers)[1]


def opencv_stitch(mode: int, *paths: Path) -> Array:
    status, panorama = cv2.Stitcher.create(mode).stitch([cv2.imread(path) for path in paths])
    return cv2.imwrite(paths[0].parent / "out/opencv.jpg", panorama) if status == 0 else None


def own_stitch(*paths: Path) -> object:
    return tiepoint.stitch(paths, output=paths[0].parent / "out/panorama.jpg")


def split(a: Array, b: Array) -> Iterable[tuple[Array, Array]]:
    return zip(a.reshape(-1, PAIR_MATCHES, 2), b.reshape(-1, PAIR_MATCHES, 2), strict=True)


def open3d_rigid(a: Array, b: Array) -> object:
    pairs = open3d.utility.Vector2iVector(np.arange(len(a), dtype="i4").repeat(2).reshape(-1, 2))
    find = clouds.pipeline.registration_ransac_based_on_correspondence
    return find(clouds.cloud(a), clouds.cloud(b), pairs, 0.02)


@dataclass(frozen=True)
class Feature:
    unit: str
    sizes: tuple[float, float, float]
    generate: Callable[[Random, Any], Iterable[Array]]
    call: Callable[..., object]
    """Takes the arrays or the photos' paths. The result is true for a success."""
    command: str | None
    """Runs in the inputs' folder. PHOTOS and CAMERA are filled in."""
    peers: dict[str, Callable[..., object]]
    """By the module that each needs. They give None for a failure."""


of_matches = partial(Feature, "matches", (100, 2000, 20_000))
of_photos = partial(Feature, "MP", (0.3, 3, 30))
of_rows = partial(Feature, "rows", (200, 50_000, 500_000))
flat_pair = partial(photo_pair, relief=0)

FEATURES = {
    "homography": of_matches(
        partial(two_views, relief=0),
        tiepoint.find_homography,
        "homography --matches rows.csv",
        {
            "cv2": opencv_homography,
            "poselib": lambda a, b: poselib.estimate_homography(
                a, b, {"max_reproj_error": THRESHOLD}
            ),
        },
    ),
    "affine": of_matches(
        turned_view,
        tiepoint.find_affine,
        "homography --model affine --matches rows.csv",
        {"cv2": lambda a, b: cv2.estimateAffine2D(a, b, ransacReprojThreshold=THRESHOLD)[0]},
    ),
    "similarity": of_matches(
        turned_view,
        tiepoint.find_similarity,
        "homography --model similarity --matches rows.csv",
        {"cv2": lambda a, b: cv2.estimateAffinePartial2D(a, b, ransacReprojThreshold=THRESHOLD)[0]},
    ),
    "fundamental": of_matches(
        two_views,
        tiepoint.find_fundamental,
        "fundamental --matches rows.csv",
        {
            "cv2": lambda a, b: cv2.findFundamentalMat(a, b, cv2.USAC_MAGSAC, THRESHOLD, 0.99)[0],
            "poselib": lambda a, b: poselib.estimate_fundamental(
                a, b, {"max_epipolar_error": THRESHOLD}
            ),
        },
    ),
    "relative-pose": of_matches(
        two_views,
        partial(tiepoint.find_relative_pose, K_a=K, K_b=K),
        "pose --matches rows.csv --camera CAMERA",
        {
            "cv2": opencv_pose,
            "poselib": lambda a, b: poselib.estimate_relative_pose(
                a, b, PINHOLE, PINHOLE, {"max_epipolar_error": THRESHOLD}
            ),
        },
    ),
    "absolute-pose": of_matches(
        known_points,
        partial(tiepoint.find_absolute_pose, K=K),
        "absolute-pose rows.csv --camera CAMERA",
        {
            "cv2": lambda a, b: cv2.solvePnPRansac(
                a, b, K, None, reprojectionError=THRESHOLD, flags=cv2.SOLVEPNP_AP3P
            )[3],
            "poselib": lambda a, b: poselib.estimate_absolute_pose(
                b, a, PINHOLE, {"max_reproj_error": THRESHOLD}
            ),
        },
    ),
    "find-many": Feature(
        "pairs",
        (10, 200, 2000),
        many_pairs,
        lambda a, b: all(tiepoint.find_many(tiepoint.find_homography, split(a, b))),
        None,
        {"cv2": lambda a, b: [opencv_homography(*pair) for pair in split(a, b)]},
    ),
    "photo-homography": of_photos(
        flat_pair,
        tiepoint.homography_between,
        "homography PHOTOS",
        {"cv2": lambda a, b: opencv_homography(*sift_matches(a, b))},
    ),
    "photo-pose": of_photos(
        partial(photo_pair, relief=1.5),
        lambda a, b: tiepoint.pose_between(a, b, photo_camera(a)),
        "pose PHOTOS --camera CAMERA",
        {"cv2": lambda a, b: opencv_pose(*sift_matches(a, b), photo_camera(a))},
    ),
    "match": of_photos(flat_pair, tiepoint.match, "match PHOTOS", {"cv2": sift_matches}),
    "stitch": Feature(
        "MP",
        (0.3, 2, 20),
        lambda rng, size: stitch.turning(3, *sides(size), 55, rng.uniform(28, 34)),
        own_stitch,
        "stitch PHOTOS -o out/panorama.jpg",
        {"cv2": partial(opencv_stitch, cv2.Stitcher_PANORAMA)},
    ),
    "stitch-tiles": Feature(
        "photos",
        (2, 6, 60),
        lambda _, count: stitch.tiles(count // 2, 2, 880, 660),
        own_stitch,
        "stitch PHOTOS -o out/panorama.jpg",
        {"cv2": partial(opencv_stitch, cv2.Stitcher_SCANS)},
    ),
    "line": of_rows(
        lambda rng, count: [np.hstack(table(rng, count, 1))],
        tiepoint.fit_hyperplane,
        "fit line rows.csv",
        {"sklearn": lambda rows: fits.theirs(rows[:, :1], rows[:, 1])},
    ),
    "regression": of_rows(
        partial(table, columns=5),
        lambda x, y: tiepoint.fit_regression(x, y[:, 0]),
        "fit hyperplane rows.csv --y 6",
        {"sklearn": lambda x, y: fits.theirs(x, y[:, 0])},
    ),
    "plane": Feature(
        "points",
        (2000, 200_000, 2_000_000),
        lambda rng, count: [moved(rng, clouds.table_scene(count))],
        tiepoint.fit_hyperplane,
        "fit plane a.ply",
        {"open3d": lambda points: clouds.cloud(points).segment_plane(0.005, 3, 1000)},
    ),
    "rigid": of_matches(
        paired_points, tiepoint.find_rigid, "rigid rows.csv", {"open3d": open3d_rigid}
    ),
    "register": Feature(
        "points",
        (4000, 50_000, 500_000),
        scans,
        tiepoint.register_clouds,
        "register a.ply b.ply",
        {"open3d": lambda a, b: clouds.register_by_open3d(clouds.cloud(a), clouds.cloud(b), 0.005)},
    ),
}

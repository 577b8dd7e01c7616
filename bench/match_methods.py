"""The estimators under comparison, each as (problem, pair, threshold, seed) -> model or None."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import cv2
import numpy as np
import tiepoint
from match_suites import Pair, Pose

Method = Callable[[str, Pair, float, int], Any]
MOST_TRIALS = 10_000


def by_tiepoint(problem: str, pair: Pair, _: float, seed: int, **options: Any) -> Any:
    options.update(quality=pair.quality, size_a=pair.sizes[0], size_b=pair.sizes[1], seed=seed)
    if problem == "pose":
        found = tiepoint.find_relative_pose(pair.a, pair.b, *pair.cameras, **options)
        return Pose(found.rotation, found.translation) if found.ok else None
    find = tiepoint.find_homography if problem == "homography" else tiepoint.find_fundamental
    return find(pair.a, pair.b, **options).matrix


def by_opencv(flag: int, problem: str, pair: Pair, threshold: float, _: int) -> Any:
    a, b, matrix = pair.a, pair.b, None
    with suppress(cv2.error):
        if problem == "homography":
            matrix, _ = cv2.findHomography(a, b, flag, threshold, maxIters=MOST_TRIALS)
        elif problem == "pose":
            matrix, _ = cv2.findEssentialMat(a, b, pair.cameras[0], flag, 0.999, threshold)
        else:
            matrix, _ = cv2.findFundamentalMat(a, b, flag, threshold, 0.999, MOST_TRIALS)
    return None if matrix is None else matrix[:3]


def by_poselib(problem: str, pair: Pair, threshold: float, seed: int, **options: Any) -> Any:
    options.update(max_reproj_error=threshold, max_epipolar_error=threshold, seed=seed)
    if problem != "pose":
        return getattr(poselib, f"estimate_{problem}")(pair.a, pair.b, options, {})[0]
    cameras = [
        dict(model="PINHOLE", width=width, height=height, params=K.flat[[0, 4, 2, 5]].tolist())
        for K, (width, height) in zip(pair.cameras, pair.sizes, strict=True)
    ]
    pose = poselib.estimate_relative_pose(pair.a, pair.b, *cameras, options, {})[0]
    return Pose(pose.R, pose.t)


def by_superansac(trials: int, problem: str, pair: Pair, threshold: float, _: int) -> Any:
    settings = pysuperansac.RANSACSettings()
    settings.inlier_threshold = threshold
    settings.min_iterations = settings.max_iterations = trials
    matches, rest = np.hstack([pair.a, pair.b]), (np.ravel(pair.sizes) * 1.0, pair.quality)
    if problem == "homography":
        return pysuperansac.estimateHomography(matches, *rest, config=settings)[0]
    return pysuperansac.estimateEssentialMatrix(matches, *pair.cameras, *rest, config=settings)[0]


cv2.setNumThreads(1)
OPENCV = "OpenCV {}.{}".format(*cv2.__version__.split("."))
PEERS: dict[str, Method] = {
    f"{OPENCV} {flag}": partial(by_opencv, getattr(cv2, flag))
    for flag in ("RANSAC", "USAC_PROSAC", "USAC_ACCURATE")
}

with suppress(ImportError):
    import poselib

    PEERS["PoseLib"] = by_poselib
    PEERS["PoseLib quick"] = partial(
        by_poselib,
        progressive_sampling=True,
        min_iterations=20,
        max_iterations=MOST_TRIALS,
        success_prob=0.99,
        dyn_num_trials_mult=1.0,
    )

with suppress(ImportError):
    import pysuperansac

    PEERS["SupeRANSAC"] = partial(by_superansac, 1000)
    PEERS["SupeRANSAC quick"] = partial(by_superansac, 100)


def peers_for(problem: str) -> dict[str, Method]:
    """SupeRANSAC's call for a fundamental matrix can hang."""
    left_out = "SupeRANSAC" if problem == "fundamental" else None
    return {name: method for name, method in PEERS.items() if name.split()[0] != left_out}

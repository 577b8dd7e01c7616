"""Times plane finding and registration beside Open3D (pip install open3d-cpu).

PYTHONPATH=build/python python bench/clouds.py [--plane SCAN] [--pair A B --voxel SIZE]

Without files the clouds are generated, and errors are against the truth.
"""

import argparse
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import numpy as np
import tiepoint
from numpy.typing import NDArray

with suppress(ImportError):  # width.py uses the generators without it.
    import open3d as o3d  # type: ignore[import-untyped, import-not-found, unused-ignore]

    pipeline: Any = o3d.pipelines.registration

Floats = NDArray[np.float64]
T = TypeVar("T")
rng = np.random.default_rng(0)


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    return 1e3 * (time.perf_counter() - start), result


def cloud(points: Floats) -> Any:
    return o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points))


def table_scene(count: int = 209_000) -> Floats:
    """A table top at z = 0, a wall behind it, and clutter."""
    on_top, on_wall = count * 123 // 209, count * 56 // 209
    top = rng.uniform(-0.3, 0.3, (on_top, 3)) * (1, 1, 0)
    wall = rng.uniform((-0.5, 1, -0.2), (0.5, 1, 0.5), (on_wall, 3))
    clutter = rng.uniform((-0.5, -0.3, 0), (0.5, 1.2, 0.5), (count - on_top - on_wall, 3))
    return np.vstack([top, wall, clutter]) + rng.normal(0, 0.001, (count, 3))


def lump(facing: tuple[float, float, float], count: int = 40_000) -> Floats:
    """One side of a knobbly object, 15 cm across."""
    rays = rng.normal(size=(count * 13 // 4, 3))
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    rays = rays[rays @ facing > 0][:count]
    waves = np.random.default_rng(1).normal(0, 3, (12, 4))
    radii = 0.07 + 0.004 * np.sin(rays @ waves[:, :3].T + waves[:, 3]).sum(1)
    return np.asarray(rays * radii[:, None] + rng.normal(0, 1e-4, rays.shape))


def compare_planes(points: Floats, truth: Floats | None) -> None:
    points = points[np.isfinite(points).all(1)]
    held = cloud(points)
    ours = [timed(partial(tiepoint.fit_hyperplane, points, seed=seed)) for seed in range(21)]
    theirs = [timed(partial(held.segment_plane, 0.005, 3, 1000)) for _ in range(21)]
    for name, runs, normals in (
        ("tiepoint", ours, np.array([found.normal for _, found in ours])),
        ("Open3D", theirs, np.array([found[0][:3] for _, found in theirs])),
    ):
        # Without a truth, the error is how much the runs differ.
        sines = np.linalg.norm(np.cross(normals, normals[0] if truth is None else truth), axis=1)
        milliseconds = np.median([run[0] for run in runs])
        print(f"plane, {name}: {milliseconds:.2f} ms, {np.degrees(sines.mean()):.4f} degrees")


def register_by_open3d(a: Any, b: Any, voxel: float) -> Floats:
    """FPFH, RANSAC and point-to-plane ICP, with the proportions of Open3D's tutorial."""
    around = o3d.geometry.KDTreeSearchParamHybrid
    coarse = [scan.voxel_down_sample(voxel) for scan in (a, b)]
    for scan in coarse:
        scan.estimate_normals(around(2 * voxel, 30))
    features = [pipeline.compute_fpfh_feature(scan, around(5 * voxel, 100)) for scan in coarse]
    checks = [
        pipeline.CorrespondenceCheckerBasedOnEdgeLength(0.9),
        pipeline.CorrespondenceCheckerBasedOnDistance(1.5 * voxel),
    ]
    start = pipeline.registration_ransac_based_on_feature_matching(
        *coarse, *features, True, 1.5 * voxel, checkers=checks
    ).transformation
    b.estimate_normals(around(2 * voxel, 30))
    to_planes = pipeline.TransformationEstimationPointToPlane()
    return np.asarray(pipeline.registration_icp(a, b, 0.4 * voxel, start, to_planes).transformation)


def compare_registration(a: Floats, b: Floats, voxel: float, truth: Floats | None) -> None:
    results: dict[str, list[tuple[float, Floats]]] = {"tiepoint": [], "Open3D": []}
    for _ in range(7):
        turn = np.linalg.qr(rng.normal(size=(3, 3)))[0]
        moved = a @ (turn * np.linalg.det(turn)) + rng.uniform(-1, 1, 3)
        own_time, found = timed(partial(tiepoint.register_clouds, moved, b))
        other_time, matrix = timed(partial(register_by_open3d, cloud(moved), cloud(b), voxel))
        assert found.matrix is not None, found.status
        for name, took, m in (("tiepoint", own_time, found.matrix), ("Open3D", other_time, matrix)):
            results[name].append((took, moved @ m[:3, :3].T + m[:3, 3]))
    for name, runs in results.items():
        reference = runs[0][1] if truth is None else truth
        errors = [np.linalg.norm(placed - reference, axis=1).mean() for _, placed in runs]
        milliseconds = np.median([run[0] for run in runs])
        print(f"register, {name}: {milliseconds:.0f} ms, median error {np.median(errors):.2g}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plane")
    parser.add_argument("--pair", nargs=2)
    parser.add_argument("--voxel", type=float, default=0.005, help="for Open3D")
    args = parser.parse_args()
    if args.plane:
        compare_planes(tiepoint.read_cloud(args.plane), None)
    else:
        compare_planes(table_scene(), np.array([0.0, 0, 1]))
    if args.pair:
        first, second = map(tiepoint.read_cloud, args.pair)
        compare_registration(first, second, args.voxel, None)
    else:
        first = lump((0, 0, 1))
        compare_registration(first, lump((0.7, 0, 0.7)), args.voxel, first)

"""Reads suites of matches, and measures a model against their truth. See docs/benchmarks.md."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

Array = np.ndarray[Any, Any]


class Pose(NamedTuple):
    rotation: Array
    translation: Array | None


@dataclass(frozen=True)
class Pair:
    a: Array
    b: Array
    quality: Array
    sizes: tuple[tuple[int, ...], ...]
    cameras: tuple[Array, ...]
    truth: dict[str, Array]

    def best_first(self) -> "Pair":
        rank = np.argsort(-self.quality, kind="stable")
        return replace(self, a=self.a[rank], b=self.b[rank], quality=self.quality[rank])


def usual_camera(width: int, height: int) -> Array:
    focal = max(width, height)
    return np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])


def read_suite(folder: Path) -> list[Pair]:
    pairs = []
    for entry in json.loads((folder / "index.json").read_text()):
        table = np.loadtxt(folder / entry["file"], delimiter=",", skiprows=1, ndmin=2)
        a, b, quality = (part.copy() for part in (table[:, :2], table[:, 2:4], table[:, 4]))
        sizes = tuple(entry["size_a"]), tuple(entry["size_b"])
        cameras = tuple(
            np.array(entry.get(key, usual_camera(*size)), float)
            for key, size in zip(("K_a", "K_b"), sizes, strict=True)
        )
        truth = {key: np.array(entry[key], float) for key in entry.keys() & {"H", "R", "t"}}
        pairs.append(Pair(a, b, quality, sizes, cameras, truth))
    return pairs


def pixels_off(pair: Pair, homography: Array) -> float:
    """The mean transfer error over a grid of the pixels of a that b shows."""
    width, height = pair.sizes[0]
    grid = np.mgrid[0 : width - 1 : 60j, 0 : height - 1 : 60j].reshape(2, 1, -1).T
    true, found = (cv2.perspectiveTransform(grid, H)[:, 0] for H in (pair.truth["H"], homography))
    shown = np.all((true >= 0) & (true < pair.sizes[1]), axis=1)
    return float(np.hypot(*(found - true)[shown].T).mean())


def pose_from_essential(pair: Pair, essential: Array) -> Pose:
    """Decomposes by the cheirality of the matches within 2 px of Sampson distance."""
    a, b = (
        cv2.perspectiveTransform(pixels[None], np.linalg.inv(K))[0]
        for pixels, K in zip((pair.a, pair.b), pair.cameras, strict=True)
    )
    line_in_b = a @ essential[:, :2].T + essential[:, 2]
    line_in_a = b @ essential[:2] + essential[2]
    algebraic = np.sum(line_in_b[:, :2] * b, axis=1) + line_in_b[:, 2]
    slope = np.linalg.norm(np.c_[line_in_a[:, :2], line_in_b[:, :2]], axis=1)
    near = np.abs(algebraic) < slope * 2 / pair.cameras[0][0, 0]
    if not near.any():
        return Pose(np.eye(3), None)
    found = cv2.recoverPose(essential, a[near], b[near], np.eye(3), distanceThresh=1e9)
    return Pose(found[1], found[2].ravel())


def degrees_off(pair: Pair, model: Pose | Array) -> float:
    """The larger of the errors in rotation and in direction, for a pose or an essential matrix."""
    rotation, move = model if isinstance(model, Pose) else pose_from_essential(pair, model)
    if move is None or not move.any():
        return 180
    turn = np.linalg.norm(cv2.Rodrigues(rotation @ pair.truth["R"].T)[0])
    swing = np.arctan2(np.linalg.norm(np.cross(move, pair.truth["t"])), move @ pair.truth["t"])
    return float(np.degrees(max(turn, swing)))


def degrees_off_fundamental(pair: Pair, fundamental: Array) -> float:
    return degrees_off(pair, pair.cameras[1].T @ fundamental @ pair.cameras[0])

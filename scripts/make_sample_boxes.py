#!/usr/bin/env python3
"""Renders assets/boxes-{a,b}.jpg: painted boxes, seen from two places through a distorting lens.

Writes the calibration and the true pose beside them. Needs numpy and opencv-python.
"""

import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np

Array = np.ndarray[Any, Any]

WIDTH, HEIGHT = 960, 720
K = np.array([[900.0, 0, 483.5], [0, 900, 356.5], [0, 0, 1]])
LENS = np.array([-0.08, 0.02, 0, 0, 0])
# Each camera's centre in metres, and its rotation vector world_from_camera in degrees.
CAMERAS = {"a": ((-0.5, -1.7, 0.0), (-14, 5, 1)), "b": ((0.6, -1.8, 0.3), (-16, -9, -2))}
# Two opposite corners and a colour (blue, green, red). The first three are the floor and the walls.
BOXES = [
    ((-6, 0, 0), (6, 1, 8), (120, 140, 160)),
    ((-6, -5, 7), (6, 0, 8), (190, 180, 160)),
    ((-4, -5, 0), (-3, 0, 8), (150, 190, 200)),
    ((-1.9, -1.3, 4.6), (-0.9, 0, 5.6), (70, 100, 200)),
    ((-0.4, -0.6, 3.4), (0.4, 0, 4.2), (70, 180, 220)),
    ((0.9, -1.7, 5.0), (1.9, 0, 5.8), (180, 130, 60)),
    ((1.2, -0.4, 3.6), (1.7, 0, 4.1), (100, 160, 90)),
]
PAINT_SIDE = 2400
PAINT_PER_METRE = 260


def paint() -> Array:
    """Overlapping patches of all sizes, which have the statistics of a natural picture."""
    random = np.random.default_rng(1)
    sheet = np.full((PAINT_SIDE, PAINT_SIDE, 3), 170, np.uint8)
    for radius in sorted(4 / np.sqrt(random.uniform(0.002, 1, 45_000)), reverse=True):
        corners = random.uniform(0, PAINT_SIDE, 2) + random.normal(0, radius, (7, 2))
        shade = random.normal(175, 38) + random.normal(0, 7, 3)
        cv2.fillConvexPoly(sheet, cv2.convexHull(corners.astype(np.int32)), shade.tolist())
    return cv2.GaussianBlur(sheet, (0, 0), 1)


def render(sheet: Array, centre: Array, rotation: Array) -> Array:
    """Casts four rays through each pixel."""
    x, y = np.meshgrid(*((np.arange(2 * side) - 0.5) / 2 for side in (WIDTH, HEIGHT)))
    ideal = cv2.undistortPoints(np.dstack([x, y]).reshape(-1, 1, 2), K, LENS)
    rays = np.dstack([ideal.reshape(*x.shape, 2), np.ones_like(x)]) @ rotation.T
    depth = np.full(x.shape, np.inf)
    picture = np.zeros((*x.shape, 3))
    for index, (low, high, colour) in enumerate(BOXES):
        ends = np.stack([(corner - centre) / rays for corner in (low, high)])
        entries = ends.min(0)
        distance, face = entries.max(2), entries.argmax(2)
        hit = (distance > 0) & (distance < np.minimum(depth, ends.max(0).min(2)))
        point = centre + rays * distance[..., None]
        u = np.where(face == 0, point[..., 2], point[..., 0]) + 1.3 * index + 2.9 * face
        v = np.where(face == 1, point[..., 2], point[..., 1]) + 3.7 * index
        places = (np.dstack([u, v]) * PAINT_PER_METRE % PAINT_SIDE).astype(np.float32)
        painted = cv2.remap(
            sheet, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP
        )
        light = np.array([0.7, 1.1, 0.9])[face, None]
        picture[hit] = (painted * light * colour / 175)[hit]
        depth[hit] = distance[hit]
    return cv2.convertScaleAbs(cv2.resize(picture, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA))


def main() -> None:
    assets = Path(__file__).resolve().parent.parent / "assets"
    sheet = paint()
    poses = [(np.array(c), cv2.Rodrigues(np.radians(r))[0]) for c, r in CAMERAS.values()]
    for name, pose in zip(CAMERAS, poses, strict=True):
        picture = render(sheet, *pose)
        cv2.imwrite(str(assets / f"boxes-{name}.jpg"), picture, [cv2.IMWRITE_JPEG_QUALITY, 80])

    storage = cv2.FileStorage(str(assets / "boxes-camera.yml"), cv2.FILE_STORAGE_WRITE)
    storage.write("image_width", WIDTH)
    storage.write("image_height", HEIGHT)
    storage.write("camera_matrix", K)
    storage.write("distortion_coefficients", LENS[None])
    storage.release()

    (centre_a, turn_a), (centre_b, turn_b) = poses
    shift = turn_b.T @ (centre_a - centre_b)
    truth = {
        "rotation": (turn_b.T @ turn_a).tolist(),
        "translation": (shift / np.linalg.norm(shift)).tolist(),
    }
    (assets / "boxes-truth.json").write_text(json.dumps(truth) + "\n")


if __name__ == "__main__":
    main()

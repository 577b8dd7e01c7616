#!/usr/bin/env python3
"""Times `tiepoint stitch` as a whole process, on generated photos or on folders of your own.

The generated sets come from a simulated camera inside a textured cylinder, or are tiles of one flat
picture. With --opencv, cv::Stitcher is timed too, from its first read to its last write.
Needs numpy, opencv-python and GNU time.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

Photos = Iterator[Any]

OPENCV = """
import cv2, sys, time
start = time.perf_counter()
status, panorama = cv2.Stitcher_create().stitch([cv2.imread(p) for p in sys.argv[2:]])
if status == 0:
    cv2.imwrite(sys.argv[1], panorama)
print(f"{time.perf_counter() - start:.2f} s" if status == 0 else "failed")
"""


def texture(width: int, height: int) -> Any:
    """Coloured clouds with detail at every scale."""
    random = np.random.default_rng(0)
    picture: Any = np.full((2, 2, 3), 128, np.float32)
    for grain in (128, 64, 32, 16, 8, 4):
        picture = cv2.resize(picture, (width // grain + 2, height // grain + 2))
        picture += 16 * random.standard_normal((*picture.shape[:2], 1), np.float32)
        picture += 6 * random.standard_normal(picture.shape, np.float32)
    return cv2.resize(cv2.convertScaleAbs(picture), (width, height), interpolation=cv2.INTER_CUBIC)


def turning(count: int, width: int, height: int, field: float, step: float) -> Photos:
    """A row of photos `field` degrees wide and `step` apart, of uneven tilt and exposure."""
    world = texture(16000, 3200)
    radius = world.shape[1] / (2 * np.pi)
    focal = width / 2 / np.tan(np.radians(field / 2))
    x, y = np.meshgrid(*(np.arange(0, side, 8) + 4 - side / 2 for side in (width, height)))
    for k in range(count):
        tilt = cv2.Rodrigues(np.radians([np.sin(k), 0, np.cos(2 * k)]))[0]
        ray = np.dstack([x, y, np.full_like(x, focal)]) @ tilt.T
        u = radius * (np.arctan2(ray[..., 0], ray[..., 2]) + np.radians(k * step))
        v = world.shape[0] / 2 + radius * ray[..., 1] / np.hypot(ray[..., 0], ray[..., 2])
        u, v = (cv2.resize(axis.astype(np.float32), (width, height)) for axis in (u, v))
        view = cv2.remap(world, u % world.shape[1], v, cv2.INTER_LINEAR)
        yield cv2.convertScaleAbs(view, alpha=1 + 0.1 * np.sin(3 * k))


def tiles(columns: int, rows: int, width: int, height: int) -> Photos:
    """A shuffled grid of tiles that overlap by a quarter."""
    across, down = width * 3 // 4, height * 3 // 4
    whole = texture(across * (columns - 1) + width, down * (rows - 1) + height)
    for k in np.random.default_rng(0).permutation(columns * rows):
        yield whole[k // columns * down :, k % columns * across :][:height, :width]


# For each set, its photos and the panorama's file type.
SETS: dict[str, tuple[Callable[[], Photos], str]] = {
    "row-5x8mp": (lambda: turning(5, 3264, 2448, 50, 30), "jpg"),
    "grid-10": (lambda: tiles(5, 2, 1200, 900), "jpg"),
    "grid-100": (lambda: tiles(10, 10, 1200, 900), "jpg"),
    "ring-20x24mp": (lambda: turning(20, 6000, 4000, 36, 18), "jpg"),
    "wide-tiff": (lambda: tiles(66, 1, 1400, 400), "tif"),
    "wide-png": (lambda: tiles(66, 1, 1400, 400), "png"),
}


def measure(*command: object) -> tuple[str, str, str]:
    """What a command prints, its seconds, and its peak memory."""
    words = ["/usr/bin/time", "-f", "%e %M", *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    seconds, kilobytes = done.stderr.split()[-2:]
    return done.stdout, f"{seconds} s", f"{int(kilobytes) // 1024} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS, help=f"folders, or of {', '.join(SETS)}")
    parser.add_argument("--program", default="build/tiepoint")
    parser.add_argument("--opencv", action="store_true")
    parser.add_argument("--keep", type=Path, help="a folder to keep photos and panoramas in")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = args.keep or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        for name in args.sets:
            folder, kind = (work / name, SETS[name][1]) if name in SETS else (Path(name), "jpg")
            if name in SETS and not folder.exists():
                folder.mkdir()
                for k, photo in enumerate(SETS[name][0]()):
                    cv2.imwrite(str(folder / f"{k:03}.jpg"), photo)
            out = work / f"{folder.name}.{kind}"
            printed, *cost = measure(args.program, "stitch", folder, "-o", out, "--json")
            result = json.loads(printed)
            size = f"{len(result['photos'])} photos, {result['width']} x {result['height']}"
            print(folder.name, size, *cost, sep=" | ", flush=True)
            if args.opencv:
                out = work / f"{folder.name}-opencv.{kind}"
                took, _, memory = measure(sys.executable, "-c", OPENCV, out, *folder.iterdir())
                print("  cv::Stitcher", took.strip(), memory, sep=" | ", flush=True)


if __name__ == "__main__":
    main()

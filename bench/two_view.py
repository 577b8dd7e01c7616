#!/usr/bin/env python3
"""Times the way from two JPEG files to their homography, at three sizes.

The command is timed as a whole process. The Python call and OpenCV's usual recipe are timed inside
this one. Needs numpy, opencv-python, GNU time and the tiepoint package.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tiepoint
from stitch import texture

SIZES = [(640, 480), (2000, 1500), (6400, 4800)]
LARGEST_FOR_OPENCV = 8e6  # Its SIFT takes 240 bytes a pixel.


def opencv(a: str, b: str) -> Any:
    sift = cv2.SIFT.create(8000)
    pictures: list[Any] = [cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in (a, b)]
    (pa, da), (pb, db) = (sift.detectAndCompute(picture, None) for picture in pictures)
    good = [m for m, n in cv2.BFMatcher().knnMatch(da, db, k=2) if m.distance < 0.8 * n.distance]
    x = np.array([pa[m.queryIdx].pt for m in good])
    y = np.array([pb[m.trainIdx].pt for m in good])
    return cv2.findHomography(x, y, cv2.USAC_ACCURATE, 2.0)[0]


def in_python(a: str, b: str) -> Any:
    return tiepoint.homography_between(a, b).matrix


def as_command(program: str, memory: Path, a: str, b: str) -> Any:
    words = ["time", "-f", "%M", "-o", str(memory), program, "homography", a, b, "--json"]
    return np.array(json.loads(subprocess.check_output(words))["matrix"])


def measure(find: Callable[[], Any], truth: Any, width: int, height: int) -> str:
    """The best time of three, and the mean error over the middle of the photo."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        found = find()
        times.append(time.perf_counter() - start)
    points = np.random.default_rng(0).uniform(0.2, 0.8, (1, 500, 2)) * (width, height)
    off = cv2.perspectiveTransform(points, found) - cv2.perspectiveTransform(points, truth)
    return f"{1e3 * min(times):6.0f} ms {np.linalg.norm(off, axis=2).mean():7.3f} px"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="build/tiepoint")
    program = parser.parse_args().program
    with tempfile.TemporaryDirectory() as folder:
        a, b, memory = f"{folder}/a.jpg", f"{folder}/b.jpg", Path(folder, "memory")
        for width, height in SIZES:
            truth = np.array([[0.9, 0.2, 0], [-0.2, 0.9, 0.2 * height], [0.1 / width, 0, 1]])
            picture = texture(width, height)
            cv2.imwrite(a, picture)
            cv2.imwrite(
                b, cv2.warpPerspective(picture, truth, (width, height), flags=cv2.INTER_CUBIC)
            )
            ways: dict[str, Callable[[str, str], Any]]
            ways = {"command": partial(as_command, program, memory), "Python": in_python}
            if width * height <= LARGEST_FOR_OPENCV:
                ways["OpenCV"] = opencv
            for name, way in ways.items():
                line = measure(partial(way, a, b), truth, width, height)
                peak = f"{int(memory.read_text()) / 1024:6.0f} MB" if name == "command" else ""
                print(f"{width:5} x {height:<5} {name:8}{line}{peak}", flush=True)


if __name__ == "__main__":
    main()

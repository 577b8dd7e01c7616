"""Prints the tables of docs/benchmarks.md, in Markdown. That page describes the folder of data.

Needs numpy, opencv-python and tiepoint. PoseLib 2.0.5 and pysuperansac are run if installed.
"""

import argparse
import json
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from match_methods import Method, by_tiepoint, peers_for
from match_suites import Pair, degrees_off, degrees_off_fundamental, pixels_off, read_suite

Rows = Iterator[list[str]]


class Problem(NamedTuple):
    title: str
    data: str
    error: Callable[[Pair, Any], float]
    errors: tuple[float, float]
    thresholds: tuple[float, ...]


PROBLEMS = {
    "homography": Problem("Homography", "homography", pixels_off, (0.25, 20), (1, 2, 3, 5, 8)),
    "pose": Problem("Relative pose", "pose", degrees_off, (0.1, 10), (0.125, 0.25, 0.5, 1, 2, 4)),
    "fundamental": Problem(
        "Fundamental matrix", "pose", degrees_off_fundamental, (0.1, 10), (0.125, 0.25, 0.5, 1, 2)
    ),
}
SUITES = {"sift": "SIFT", "dirty": "dirty SIFT", "orb": "ORB"}
SCORES = ("count", "msac", "mlesac", "magsac")
SEEDS = 5


class Figures(NamedTuple):
    accuracy: float
    wrong: float
    mean_ms: float
    median_ms: float

    def cells(self) -> list[str]:
        return [f"{self.accuracy:.3f}", f"{self.wrong:.1%}", *map(short, self[2:])]


def short(value: float) -> str:
    return f"{float(f'{value:.2g}'):,.10g}"


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    """The result and its milliseconds. A short call is noisy, so it gets the best of three."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 2:
        start = time.perf_counter()
        model = call()
        times.append(1e3 * (time.perf_counter() - start))
    return model, min(times)


def measure(problem: str, method: Method, pairs: list[Pair], px: float, seeds: int) -> Figures:
    steps = np.geomspace(*PROBLEMS[problem].errors, 25)
    earned, wrong, times = [], [], []
    for pair in pairs:
        for seed in range(seeds):
            model, milliseconds = timed(partial(method, problem, pair, px, seed))
            error = np.nan if model is None else PROBLEMS[problem].error(pair, model)
            earned.append(np.mean(error < steps))
            wrong.append(model is not None and not error <= steps[-1])
            times.append(milliseconds)
    return Figures(np.mean(earned), np.mean(wrong), np.mean(times), np.median(times))


def suites(folder: Path, problem: str) -> dict[str, list[Pair]]:
    paths = {title: folder / f"{PROBLEMS[problem].data}-{name}" for name, title in SUITES.items()}
    return {title: read_suite(path) for title, path in paths.items() if path.exists()}


def real_matches(folder: Path, problem: str, wanted: list[str]) -> Rows:
    yield ["matches", "method", "mAA", "wrong", "mean ms", "median ms"]
    for title, pairs in suites(folder, problem).items():
        yield [title, "**Tiepoint**", *measure(problem, by_tiepoint, pairs, 0, SEEDS).cells()]
        ranked = [pair.best_first() for pair in pairs]
        for name, peer in peers_for(problem).items():
            if any(part in name for part in wanted):
                tried = (measure(problem, peer, ranked, t, 1) for t in PROBLEMS[problem].thresholds)
                yield [title, name, *max(tried).cells()]


def unrelated(folder: Path) -> Rows:
    yield ["problem", "pairs", "models returned", "mean ms"]
    pairs = read_suite(folder / "unrelated")
    for problem, (title, *_) in PROBLEMS.items():
        runs = [timed(partial(by_tiepoint, problem, pair, 0, 0)) for pair in pairs]
        found = sum(model is not None for model, _ in runs)
        yield [title, str(len(pairs)), str(found), short(np.mean([ms for _, ms in runs]))]


def scores(folder: Path) -> Rows:
    yield ["problem", *(f"`{score}`" for score in SCORES)]
    for problem, (title, *_) in PROBLEMS.items():
        if data := suites(folder, problem).values():
            methods = [partial(by_tiepoint, score=score) for score in SCORES]
            accuracy = [[measure(problem, m, p, 0, 3).accuracy for p in data] for m in methods]
            yield [title, *(f"{mean:.3f}" for mean in np.mean(accuracy, axis=1))]


def generated(program: Path) -> Rows:
    yield ["benchmark", "ms"]
    words = [program, "--benchmark_format=json"]
    to_ms = {"ns": 1e-6, "us": 1e-3, "ms": 1, "s": 1e3}
    for run in json.loads(subprocess.check_output(words))["benchmarks"]:
        yield [run["name"], short(run["real_time"] * to_ms[run["time_unit"]])]


def show(heading: str, rows: Rows) -> None:
    print(f"{heading}\n")
    for number, cells in enumerate(rows):
        print("|", " | ".join(cells), "|", flush=True)
        if number == 0:
            print("|" + "---|" * len(cells))
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    tables = [*PROBLEMS, "unrelated", "scores"]
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--peers", nargs="*", default=[""], help="parts of names; all by default")
    parser.add_argument("--generated", type=Path, help="also run this estimators_bench program")
    given = parser.parse_args()
    if not any(given.folder.glob("*/index.json")):
        parser.error(f"{given.folder} holds no SUITE/index.json; see docs/benchmarks.md")
    for problem in PROBLEMS:
        if problem in given.tables:
            show(f"### {PROBLEMS[problem].title}", real_matches(given.folder, problem, given.peers))
    if "unrelated" in given.tables and (given.folder / "unrelated").exists():
        show("## Unrelated photos", unrelated(given.folder))
    if "scores" in given.tables:
        show("## Scores", scores(given.folder))
    if given.generated:
        show("## Generated matches", generated(given.generated))


if __name__ == "__main__":
    main()

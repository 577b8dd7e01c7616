"""Times every feature through C++, the command line and Python, at three sizes, beside its peers.

PYTHONPATH=build/python python bench/width.py [FEATURE...] [--sizes small usual large]

Needs opencv-python, GNU time, and a build with TIEPOINT_BENCH and TIEPOINT_PYTHON. The method is in
docs/speed-by-interface.md.
"""

import argparse
import multiprocessing
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from stitch import measure
from width_features import FEATURES, SIZE, Feature, camera_of

SIZES = ("small", "usual", "large")


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    megabytes: float


@dataclass(frozen=True)
class Row:
    """A cost is None after a failure, or where there is nothing to run."""

    label: str
    cpp: Cost | None
    python: Cost | None
    command: Cost | None
    peer: Cost | None
    peer_name: str


def isolated(work: Callable[..., Any], *arguments: object, patience: float | None = None) -> Any:
    """Runs in a child process, which has its own peak memory. None if it is too slow."""
    context = multiprocessing.get_context("fork")
    results, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(work(*arguments)))
    child.start()
    sender.close()
    result = results.recv() if results.poll(patience) else None
    child.kill()
    child.join()
    return result


def write_inputs(feature: Feature, size: float, seed: int, folder: Path) -> None:
    (folder / "out").mkdir(parents=True, exist_ok=True)
    arrays = list(feature.generate(np.random.default_rng(seed), size))
    command, pixels = feature.command or "", SIZE
    for index, array in enumerate(arrays):
        if array.ndim == 3:
            cv2.imwrite(folder / f"{index:02}.jpg", array)
            pixels = array.shape[1::-1]
            continue
        name = "ab"[index]
        np.r_[array.shape, array.ravel()].tofile(folder / f"{name}.f64")
        if ".ply" in command:
            fields = "".join(f"property float {axis}\n" for axis in "xyz")
            header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(array)}\n{fields}"
            body = array.astype("<f4").tobytes()
            (folder / f"{name}.ply").write_bytes(f"{header}end_header\n".encode() + body)
    if ".csv" in command:
        np.savetxt(folder / "rows.csv", np.hstack(arrays), "%.6f", ",")
    np.savetxt(folder / "camera.txt", camera_of(*pixels))


def repeat(work: Callable[[], bool]) -> float | None:
    """The median seconds over at least 0.1 s and three runs, or fewer if they take a second."""
    times: list[float] = []
    spent = 0.0
    while spent < (1 if len(times) < 3 else 0.1):
        start = time.perf_counter()
        if not work():
            return None
        times.append(time.perf_counter() - start)
        spent += times[-1]
    return statistics.median_low(times)


def time_call(
    call: Callable[..., object], succeeded: Callable[[object], bool], folder: Path
) -> Cost | None:
    stored = [np.fromfile(path) for path in sorted(folder.glob("*.f64"))]
    inputs: list[Any] = [each[2:].reshape(each[:2].astype(int)) for each in stored] or sorted(
        folder.glob("*.jpg")
    )
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    seconds = repeat(lambda: succeeded(call(*inputs)))
    added = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return Cost(seconds, added / 1024) if seconds else None


def time_cpp(build: Path, name: str, folder: Path) -> Cost | None:
    # A process inherits its parent's peak memory, so the small GNU time stands between them.
    try:
        seconds, kilobytes = measure(build / "bench/width_bench", name, folder)[0].split()
    except subprocess.CalledProcessError:
        return None
    return Cost(float(seconds), int(kilobytes) / 1024)


def time_command(build: Path, command: str, folder: Path) -> Cost | None:
    camera = np.loadtxt(folder / "camera.txt")[(0, 1, 0, 1), (0, 1, 2, 2)]
    command = command.replace("CAMERA", ",".join(map(str, camera)))
    command = command.replace("PHOTOS", " ".join(sorted(p.name for p in folder.glob("*.jpg"))))
    words = ["/usr/bin/time", "-f", "%M", str(build / "tiepoint"), *command.split()]
    peaks = []

    def run() -> bool:
        done = subprocess.run(words, cwd=folder, capture_output=True)
        peaks.append(int(done.stderr.split()[-1]) / 1024)
        return done.returncode == 0

    seconds = repeat(run)
    return Cost(seconds, max(peaks)) if seconds else None


def time_row(name: str, label: str, folder: Path, args: argparse.Namespace) -> Row:
    feature, build = FEATURES[name], args.build.resolve()
    peers = [
        (
            isolated(
                time_call, call, lambda found: found is not None, folder, patience=args.patience
            ),
            module,
        )
        for module, call in feature.peers.items()
        if args.patience > 0 and find_spec(module)
    ]
    return Row(
        label,
        time_cpp(build, name, folder),
        isolated(time_call, feature.call, bool, folder),
        time_command(build, feature.command, folder) if feature.command else None,
        *min((peer for peer in peers if peer[0]), default=(None, "")),
    )


def print_row(row: Row, has_command: bool) -> None:
    costs = (row.cpp, row.python, row.command, row.peer)
    missing = ("failed", "failed", "failed" if has_command else "–", "–")
    times = [
        f"{float(f'{1e3 * cost.seconds:.3g}'):g}" if cost else text
        for cost, text in zip(costs, missing, strict=True)
    ]
    ratio = (
        f"{row.peer.seconds / row.python.seconds:.1f}× {row.peer_name}"
        if row.peer and row.python
        else "–"
    )
    memory = " / ".join(f"{cost.megabytes:.0f}" if cost else "–" for cost in costs)
    print("|", " | ".join([row.label, *times, ratio, memory]), "|", flush=True)


def print_gaps(rows: dict[tuple[str, str], Row]) -> None:
    """Each gap is a ratio of two costs, and the largest are the worst."""
    gaps: dict[str, list[tuple[float, str]]] = {}

    def note(kind: str, label: str, cost: Cost | None, base: Cost | None) -> None:
        if cost and base:
            gaps.setdefault(kind, []).append((cost.seconds / base.seconds, label))

    for (name, size), row in rows.items():
        note("Time over the peer's", row.label, row.python, row.peer)
        note("Python over C++", row.label, row.python, row.cpp)
        if size == "large":
            note("Command over C++, when large", row.label, row.command, row.cpp)
        if size == "large" and (usual := rows.get((name, "usual"))):
            note("Growth of time at ten times the size", f"{name} in C++", row.cpp, usual.cpp)
            note(
                "Growth of time at ten times the size",
                f"{name} command",
                row.command,
                usual.command,
            )
            if row.command and usual.command:
                growth = row.command.megabytes / usual.command.megabytes
                gaps.setdefault("Growth of the command's memory", []).append((growth, name))
    print()
    for kind, found in gaps.items():
        worst = sorted(found, reverse=True)[:4]
        print(f"- {kind}:", "; ".join(f"{ratio:.2f}× ({label})" for ratio, label in worst))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", help=f"of {', '.join(FEATURES)}; all by default")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--patience", type=float, default=10, help="seconds for a peer; 0 for none")
    parser.add_argument("--keep", type=Path, help="a folder to keep the inputs in, and reuse them")
    parser.add_argument("--inputs-only", action="store_true", help="fill --keep, and time nothing")
    args = parser.parse_args()
    if unknown := set(args.features) - set(FEATURES):
        parser.error(f"{', '.join(unknown)}: the features are {', '.join(FEATURES)}")
    if args.inputs_only and not args.keep:
        parser.error("--inputs-only needs --keep")
    if not args.inputs_only:
        for program in (args.build / "tiepoint", args.build / "bench/width_bench"):
            if not program.exists():
                parser.error(f"there is no {program}; build with -DTIEPOINT_BENCH=ON")
        print("| Feature, size | C++ ms | Python ms | Command ms | Peer ms | Lead | Peak MB |")
        print("|---|--:|--:|--:|--:|---|---|", flush=True)
    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.features or FEATURES:
            feature = FEATURES[name]
            for size in args.sizes:
                amount = feature.sizes[SIZES.index(size)]
                folder = (args.keep or Path(scratch)) / f"{name}-{amount}-{args.seed}"
                if not (folder / "camera.txt").exists():  # It is written last.
                    isolated(write_inputs, feature, amount, args.seed, folder)
                if not args.inputs_only:
                    rows[name, size] = time_row(
                        name, f"{name}, {amount:,} {feature.unit}", folder, args
                    )
                    print_row(rows[name, size], feature.command is not None)
    print_gaps(rows)


if __name__ == "__main__":
    main()

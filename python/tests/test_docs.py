"""Runs the examples in the docs: each page's `sh` blocks in order, then its `python` blocks."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted(ROOT.glob("docs/*.md"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:sh|python)")], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path):
    for folder in ("assets", "build", "configs"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    environment = os.environ | {
        "PATH": f"{ROOT / 'build'}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
    }
    for language, program in (("sh", ["bash", "-eo", "pipefail"]), ("python", [sys.executable])):
        script = tmp_path / f"example.{language}"
        script.write_text("\n".join(blocks(page, language)))
        done = subprocess.run(
            [*program, script], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [*PAGES, *ROOT.glob("*.md")], ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_cpp_shown_is_cpp_that_is_built():
    built = "".join(path.read_text() for path in ROOT.glob("examples/*/*.cpp"))
    shown = blocks(ROOT / "docs/cpp.md", "cpp")
    assert shown and all(block in built for block in shown)

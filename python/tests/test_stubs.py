"""The type stubs are written by hand, and must say what the extension does."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest
import tiepoint
from tiepoint import _native

STUBS = ast.parse((Path(__file__).parents[1] / "tiepoint" / "_native.pyi").read_text())
DEFINED = {node.name: node for node in STUBS.body if hasattr(node, "name")}
ESTIMATORS = [name for name in _native.__all__ if name.islower()]


def members(name):
    node = DEFINED[name]
    own = {item.target.id for item in node.body if isinstance(item, ast.AnnAssign)}
    return own.union(*(members(base.id) for base in node.bases if base.id in DEFINED))


def keywords(name):
    arguments = DEFINED[name].args
    options = arguments.kwarg.annotation.slice.id
    return {argument.arg for argument in arguments.kwonlyargs} | members(options)


def accepted_options(function, *arguments):
    with pytest.raises(TypeError, match="unknown option") as refusal:
        function(*arguments, no_such_option=1)
    return set(str(refusal.value).split("the options are: ")[1].split(", "))


def test_every_estimator_is_exported():
    (listed,) = (node.value for node in STUBS.body if isinstance(node, ast.Assign))
    assert sorted(ast.literal_eval(listed)) == sorted(_native.__all__)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_keywords_are_those_of_the_estimator(name):
    function = getattr(tiepoint, name)
    named = set(re.findall(r"(\w+)=None", function.__doc__.splitlines()[0]))
    arrays = [[] for argument in DEFINED[name].args.args if not argument.arg.startswith("K")]
    assert keywords(name) == named | accepted_options(function, *arrays)


@pytest.mark.parametrize("name", [name for name in _native.__all__ if not name.islower()])
def test_fields_are_those_of_the_result(name):
    assert members(name) == {field for field in dir(getattr(tiepoint, name)) if field[0] != "_"}


def test_keywords_are_those_of_the_photo_calls():
    photo = np.zeros((8, 8), np.uint8)
    masks = {"mask_a", "mask_b"}
    assert keywords("match") == masks | accepted_options(tiepoint.match, photo, photo)
    between = accepted_options(tiepoint.fundamental_between, photo, photo)
    assert keywords("fundamental_between") == masks | between

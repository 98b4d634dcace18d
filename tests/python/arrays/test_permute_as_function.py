"""The array functions are compiled, and still have to behave as Python functions."""

import copy
import inspect
import pickle
import pydoc
import weakref

import numpy as np
import pytest

import reaxis


def test_it_can_be_inspected_copied_and_sent_to_workers():
    assert list(inspect.signature(reaxis.permute).parameters)[:3] == ["x", "axes", "out"]
    assert "Return a dense copy" in pydoc.render_doc(reaxis.permute)
    assert pickle.loads(pickle.dumps(reaxis.permute)) is reaxis.permute
    assert copy.deepcopy(reaxis.permute) is reaxis.permute
    assert weakref.ref(reaxis.permute)() is reaxis.permute


def test_so_can_the_other_array_functions():
    for function in reaxis.rearrange, reaxis.convert:
        assert "out" in inspect.signature(function).parameters
        assert pickle.loads(pickle.dumps(function)) is function
    assert "out" in inspect.signature(reaxis.plan((2, 3), None, "f4")).parameters


def test_arguments_go_by_position_or_by_name():
    x = np.arange(6).reshape(2, 3)
    out = np.empty((3, 2), x.dtype)
    assert reaxis.permute(x, threads=1, out=out) is out
    for y in out, reaxis.permute(x=x), reaxis.permute(x, axes=(1, 0)), reaxis.permute(x, [1, 0]):
        assert np.array_equal(y, x.T)


@pytest.mark.parametrize(
    ("arguments", "names", "words"),
    [
        ((), {}, "missing"),
        ((np.ones(2), (0,), None), {}, "positional"),
        ((np.ones(2),), {"thread": 1}, "unexpected keyword"),
    ],
)
def test_wrong_calls_are_type_errors(arguments, names, words):
    with pytest.raises(TypeError, match=words):
        reaxis.permute(*arguments, **names)

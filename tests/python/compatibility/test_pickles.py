"""Pickles name the module that a class is in, so those stay where 0.2 had them."""

import pickle

import reaxis


def test_a_layout_and_a_plan_are_found():
    layout = pickle.loads(b"creaxis._layout\nLayout\n(VFRACTAL_NZ\nNtR.")
    plan = pickle.loads(b"creaxis._plan\nplan\n((I2\nI3\nt(I1\nI0\ntVf4\ntR.")
    assert (layout, plan.out_shape) == (reaxis.Layout("NZ"), (3, 2))

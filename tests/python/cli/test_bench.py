import pytest

import reaxis
from reaxis.cli import bench, first_calls, timing

COMMAND = "bench --shape 10x250x400 --axes 0,2,1 --dtype fp16"


def test_the_figures_follow_from_the_times(run, monkeypatch):
    measure = timing.best_seconds

    def fixed_seconds(*arguments):
        seconds = {"copy": 0.0002, "reaxis": 0.0004, "numpy": 0.002}
        return {name: seconds[name] for name in measure(*arguments)}

    monkeypatch.setattr(timing, "best_seconds", fixed_seconds)
    monkeypatch.setattr(first_calls, "seconds", lambda call, *_: 1 if call is reaxis.permute else 3)
    row = " ".join(run(COMMAND).out.splitlines()[1].split())
    assert row == "float16 [10,250,400] by 0,2,1 2.0 20.0 10.0 0.50 2.0 5.0x 3.0x"


def test_a_wrong_result_gets_no_figures(run, monkeypatch):
    monkeypatch.setattr(reaxis, "permute", lambda x, axes, **options: x.copy())
    outcome = run(COMMAND, 1)
    assert "differs from NumPy's" in outcome.err
    assert "float16" not in outcome.out


def test_random_shapes_are_timed_on_their_first_call_and_repeated(run, monkeypatch):
    seen = set()

    def fixed_seconds(call, x, axes):
        if call is not reaxis.permute:
            return 6
        is_new = (x.shape, axes) not in seen
        seen.add((x.shape, axes))
        return 3 if is_new else 2

    monkeypatch.setattr(first_calls, "seconds", fixed_seconds)
    monkeypatch.setattr(first_calls, "SIZES", {8_000: 20})
    monkeypatch.setattr(bench, "_FAMILIAR", [("small", (300, 400), (1, 0), "float32")])
    lines = [" ".join(line.split()) for line in run("bench --seed 5").out.splitlines()]
    assert lines[:2] == [
        "random shapes, seed 5 first call repeated",
        "about 8 KB, vs NumPy 2.0x 3.0x",
    ]
    with pytest.raises(RuntimeError, match="differs from NumPy's"):
        first_calls.race(8_000, 5, lambda x, axes: x.copy())


def test_wrong_usage(run):
    assert "axis 0 is repeated" in run("bench --shape 2,3 --axes 0,0", 2).err
    assert "need --shape" in run("bench --axes 1,0", 2).err

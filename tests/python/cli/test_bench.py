import reaxis
from reaxis import _timing

COMMAND = "bench --shape 10x250x400 --axes 0,2,1 --dtype fp16"


def test_the_figures_follow_from_the_times(run, monkeypatch):
    measure = _timing.best_seconds

    def fixed_seconds(*arguments):
        seconds = {"copy": 0.0002, "reaxis": 0.0004, "numpy": 0.002}
        return {name: seconds[name] for name in measure(*arguments)}

    monkeypatch.setattr(_timing, "best_seconds", fixed_seconds)
    row = " ".join(run(COMMAND).out.splitlines()[1].split())
    assert row == "float16 [10,250,400] by 0,2,1 2.0 20.0 10.0 0.50 2.0 5.0x"


def test_a_wrong_result_gets_no_figures(run, monkeypatch):
    monkeypatch.setattr(reaxis, "permute", lambda x, axes, **options: x.copy())
    outcome = run(COMMAND, 1)
    assert "differs from NumPy's" in outcome.err
    assert "float16" not in outcome.out


def test_wrong_usage(run):
    assert "axis 0 is repeated" in run("bench --shape 2,3 --axes 0,0", 2).err
    assert "need --shape" in run("bench --axes 1,0", 2).err

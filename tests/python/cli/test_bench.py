def test_one_case_is_timed(run):
    row = run("bench --shape 4x30x68 --axes 0,2,1 --dtype fp16").out.splitlines()[1]
    assert row.startswith("float16 [4,30,68] by 0,2,1")


def test_wrong_usage(run):
    assert "axis 0 is repeated" in run("bench --shape 2,3 --axes 0,0", 2).err
    assert "need --shape" in run("bench --axes 1,0", 2).err

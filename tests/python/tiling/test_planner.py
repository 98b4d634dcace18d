"""Selection, chips, findings and refusals. Expected fields are worked out from the formulas."""

import numpy as np
import pytest

from reaxis import ascend


def names(notes):
    return [note.name for note in notes]


@pytest.mark.parametrize(
    ("name", "cores", "ub_bytes"),
    [
        ("ascend950", 64, 253952),
        ("Ascend950PR_9579", 56, 253952),
        ("Ascend950DT_9582", 64, 253952),
        ("ascend950pr_9599", 72, 253952),
        ("Ascend950DT_95A1", 72, 253952),
        ("Ascend950DT_950y", 16, 253952),
        ("950z", 8, 253952),
        ("ascend910b", 48, 196352),
        ("910B2C", 48, 196352),
        ("Ascend910B4-1", 40, 196352),
        ("ascend910_93", 48, 196352),
        ("Ascend910_9392", 48, 196352),
        ("Ascend910_9362", 40, 196352),
        ("Kirin X90", 1, 131072),
        ("kirin9030", 1, 131072),
    ],
)
def test_chips(name, cores, ub_bytes):
    chip = ascend.find_chip(name)
    assert (chip.cores, chip.ub_bytes) == (cores, ub_bytes)
    assert ascend.find_chip(chip.name) == chip


@pytest.mark.parametrize("name", ["", "ascend", "ascend910", "950pr", "ascend950_9561", "\ud800\0"])
def test_unknown_chips(name):
    with pytest.raises(ValueError, match="unknown chip"):
        ascend.tiling((4, 4), (1, 0), "int8", chip=name)


@pytest.mark.parametrize(
    ("shape", "axes", "strategy"),
    [
        ((4, 1, 6), (1, 0, 2), "TENSOR_MOVE"),
        ((1999, 2001), (1, 0), "SMALL_SHAPE"),  # 3,999,999 bytes
        ((2000, 2000), (1, 0), "CUT_TWICE"),
        ((4, 1000000), (1, 0), "CUT_ONCE"),
        ((400, 400, 32), (1, 0, 2), "N_LAST"),
        ((400, 400, 31), (1, 0, 2), "CUT_ONCE"),
        ((13,) * 6, (5, 4, 3, 2, 1, 0), "BIG_DIM"),
    ],
)
def test_selection_names_every_earlier_strategy(shape, axes, strategy):
    order = ["VCONV", "VCONV_021", "GATHER", "TENSOR_MOVE", "SMALL_SHAPE", "N_LAST", "BIG_DIM"]
    order += ["CUT_ONCE", "CUT_TWICE"]
    t = ascend.tiling(shape, axes, "int8")
    assert t.strategy == strategy
    assert list(t.passed_over) == order[: order.index(strategy)]
    assert all(t.passed_over.values())


@pytest.mark.parametrize(
    ("shape", "cores", "passes", "splits", "tile"),
    [
        # 124 squares fit a buffer.
        ((8200, 1000), 57, (9, 9), (1, 0), (16, 1000)),
        ((100, 40000), 63, (3, 2), (0, 0), (100, 272)),
        ((4000, 4000), 63, (9, 9), (1, 1), (64, 496)),
    ],
)
def test_vconv(shape, cores, passes, splits, tile):
    t = ascend.tiling(shape, (1, 0), "float16", vconv=True)
    assert (t.key, t.cores, t.tile(0).extent) == (10007, cores, tile)
    assert (t.fields["MainCoreLoopCount"], t.fields["TailCoreLoopCount"]) == passes
    assert (t.fields["IsRSplit"], t.fields["IsRCSplit"]) == splits


@pytest.mark.parametrize(
    ("shape", "dtype", "cores", "fields"),
    [
        ((2, 100, 5000), "float16", 4, {"HPerCore": 32, "HTailCore": 16, "UbLoopCount": 6}),
        ((130, 1000, 50), "float32", 44, {"NPerCore": 3, "NTailCore": 1, "UbLoopCount": 4}),
        ((6, 90, 3000), "int8", 6, {"UseRConv": 0, "HAlignBlockElem": 96, "UbLoopCount": 5}),
    ],
)
def test_vconv_021(shape, dtype, cores, fields):
    t = ascend.tiling(shape, (0, 2, 1), dtype, vconv=True)
    assert (t.key, t.cores) == (10008, cores)
    assert t.fields.items() >= fields.items()


@pytest.mark.parametrize(
    ("shape", "axes", "dtype", "strategy", "words"),
    [
        ((200000, 4000), (1, 0), "float16", "VCONV", "rows outgrow a buffer"),
        ((2, 100, 5000), (0, 2, 1), "int8", "VCONV_021", "1-byte"),
        ((8, 2000, 2000), (0, 2, 1), "float32", "VCONV_021", "outgrows a buffer"),
        ((999, 17, 33), (0, 2, 1), "float32", "VCONV_021", "padding"),
        ((20000, 64), (1, 0), "float32", "GATHER", "bank conflicts"),
        ((10, 21), (1, 0), "float32", "GATHER", "840 bytes"),
        ((2000, 50), (1, 0), "float32", "GATHER", "under half"),
    ],
)
def test_declines_give_their_reason(shape, axes, dtype, strategy, words):
    t = ascend.tiling(shape, axes, dtype, gather=True, vconv=True)
    assert words in t.passed_over[strategy]


def test_gather_loads_the_outputs_last_axis_next_to_its_rows():
    t = ascend.tiling((8, 2700, 700), (2, 1, 0), "int8", gather=True)
    assert (t.key, t.tile(0).extent) == (10006, (8, 23, 184))
    assert t.fields["inUbAxes"] == [23, 8, 184, 1, 1, 1]
    assert t.fields["outUbAxes"] == [184, 23, 8, 1, 1, 1]
    assert t.fields["ubPerm"] == [2, 0, 1, 15, 15, 15]
    assert (t.fields["axis0InSrcStride"], t.fields["axis1InSrcStride"]) == (2700 * 700, 700)
    assert (t.fields["blkInUbCutPos"], t.fields["blkOutUbCutPos"]) == (1, 0)


def test_small_shape_can_ask_for_more_cores_than_exist():
    t = ascend.tiling((13, 197), (1, 0), "float16", cores=40)
    assert (t.cores, names(t.findings)) == (41, ["over_subscribed"])
    x = np.arange(13 * 197, dtype=np.float16).reshape(13, 197)
    assert np.array_equal(t.run(x), x.T)


def test_cut_twice_can_outgrow_the_buffer():
    # With few tiles CANN skips its capacity test, and rows of 356 halves are padded to 368.
    t = ascend.tiling((10960, 408), (1, 0), "float16")
    assert (t.key, t.fields["outUbFactor"], names(t.findings)) == (10003, 356, ["buffer_overflow"])
    with pytest.raises(ValueError, match="needs 259072 bytes of a buffer that has 253952"):
        t.run(np.zeros(t.shape, np.float16))


def test_warnings():
    assert names(ascend.tiling((1000, 1024), None, "float32").warnings)[0] == "near_threshold"
    assert names(ascend.tiling((3, 3), None, "float32").warnings) == ["idle_cores"]
    assert names(ascend.tiling((1 << 22,), None, "int8", cores=65).warnings) == ["beyond_chip"]
    assert "short_bursts" in names(ascend.tiling((13,) * 6, None, "int8").warnings)
    assert "uneven_load" in names(ascend.tiling((6, 1500, 1100), (0, 2, 1), "fp16").warnings)
    assert "high_rank" in names(ascend.tiling((2,) * 9, None, "int8").warnings)
    assert ascend.tiling((8, 2048, 32, 64), (0, 2, 1, 3), "float16").warnings == ()


@pytest.mark.parametrize(
    ("shape", "axes", "dtype", "key", "fields"),
    [
        ((9, 128, 127), (0, 2, 1), "float16", 20, {"doubleBuffer": 1, "tasksOnceMax": 2}),
        ((99, 1, 100), (0, 2, 1), "float32", 40, {"inputWAlign": 100, "repeatH": 0, "hOnce": 1}),
        ((500, 20, 3), (1, 0, 2), "float16", 120, {"dim1OnceMax": 32, "dim2OnceMax": 32}),
        ((20, 5000, 31), (1, 0, 2), "float32", 140, {"dim1OnceMax": 16, "dim2OnceMax": 16}),
        ((500, 20, 32), (1, 0, 2), "float32", 141, {"dim1OnceMax": 19, "dim2OnceMax": 20}),
        ((500, 20, 33), (1, 0, 2), "float32", 141, {"dim1OnceMax": 1, "dim2OnceMax": 306}),
        ((100, 4, 9, 8), (0, 2, 1, 3), "float32", 241, {"tasksPerCore": 2, "tailCore": 4}),
    ],
)
def test_v2_fields(shape, axes, dtype, key, fields):
    t = ascend.tiling_v2(shape, axes, dtype)
    assert t.key == key
    assert t.fields.items() >= fields.items()


def test_v2_with_rows_longer_than_its_buffer_is_a_finding():
    t = ascend.tiling_v2((3, 2, 20000), (1, 0, 2), "float32")
    assert (t.fields["dim2OnceMax"], names(t.findings)) == (0, ["zero_factor", "buffer_overflow"])
    out = np.ones((2, 3, 20000), np.float32)
    with pytest.raises(ValueError, match="does not fit: it needs 80000 bytes"):
        t.run(np.zeros((3, 2, 20000), np.float32), out)
    assert out.all()


@pytest.mark.parametrize(
    ("shape", "axes", "dtype", "chip", "picks_v2"),
    [
        ((2, 128, 128), (0, 2, 1), "bfloat16", "ascend910b", True),
        ((2, 128, 128), (0, 2, 1), "float16", "ascend910_93", True),
        ((2, 128, 128), (0, 2, 1), "float16", "kirinx90", False),
        ((2, 128, 128), (0, 2, 1), "float16", "ascend950", False),
        ((2, 128, 128), (0, 2, 1), "int16", "ascend910b", False),
        ((2, 128, 129), (0, 2, 1), "float16", "ascend910b", False),
        ((1, 30, 68), (0, 2, 1), "float16", "ascend910b", False),
        ((2, 3, 4), (2, 1, 0), "float16", "ascend910b", False),
        ((99, 99, 63), (1, 0, 2), "float16", "ascend910b", True),
        ((99, 99, 64), (1, 0, 2), "float16", "ascend910b", False),
        ((99, 64, 256), (1, 0, 2), "float16", "ascend910b", True),
        ((99, 64, 257), (1, 0, 2), "float16", "ascend910b", False),
        ((1024, 99, 64, 64), (0, 2, 1, 3), "float16", "ascend910b", True),
        ((2048, 2, 2, 8), (0, 2, 1, 3), "float32", "ascend910b", True),
        ((2048, 2, 2, 8), (0, 2, 1, 3), "float16", "ascend910b", False),
        ((2049, 2, 2, 8), (0, 2, 1, 3), "float32", "ascend910b", False),
        ((1023, 2, 2, 8), (0, 2, 1, 3), "float32", "ascend910b", False),
        ((1024, 2, 2, 72), (0, 2, 1, 3), "float32", "ascend910b", False),
        ((1024, 65, 65, 8), (0, 2, 1, 3), "float32", "ascend910b", False),
    ],
)
def test_when_aclnn_permute_picks_v2(shape, axes, dtype, chip, picks_v2):
    choice = ascend.permute_operator(shape, axes, dtype, chip=chip)
    assert choice.name == ("TransposeV2" if picks_v2 else "Transpose")


@pytest.mark.parametrize(
    ("planner", "shape", "axes", "dtype", "options", "error", "words"),
    [
        (ascend.tiling_v2, (2, 3, 4), (2, 1, 0), "float16", {}, ValueError, "Unsupported perm"),
        (ascend.tiling_v2, (2, 3), (1, 0), "float16", {}, ValueError, "Unsupported perm"),
        (ascend.tiling_v2, (2, 129, 4), (0, 2, 1), "float16", {}, ValueError, "Unsupported shape"),
        (ascend.tiling_v2, (2, 3, 4), (0, 2, 1), "int16", {}, TypeError, "Unsupported dtype"),
        (ascend.tiling_v2, (2, 3, 4), (0, 2, 1), "bf16", {"chip": "kirinx90"}, TypeError, "dtype"),
        (ascend.tiling_v2, (2, 3, 4), (0, 2, 1), "fp16", {"chip": "950"}, ValueError, "has no"),
        (ascend.tiling, (2, 3), None, "int8", {"chip": "910b"}, ValueError, "not modelled"),
        (ascend.tiling, (2, 3), None, "complex128", {}, TypeError, "1, 2, 4 or 8 bytes"),
        (ascend.tiling, (), None, "int8", {}, ValueError, "at least one axis"),
        (ascend.tiling, (2, -3), None, "int8", {}, ValueError, "-3"),
        (ascend.tiling, (1 << 25,) * 2, None, "int8", {}, ValueError, "too large"),
        (ascend.tiling, (2, 3), None, "int8", {"cores": 1025}, ValueError, "1 to 1024"),
        (ascend.tiling, (2, 3), None, "int8", {"ub_bytes": 1 << 30}, ValueError, "ub_bytes"),
        (ascend.tiling, (2, 3), None, "int8", {"cores": 2.0}, TypeError, "cores"),
        (ascend.tiling, (2, 3), None, "int8", {"chip": 950}, TypeError, "chip"),
    ],
)
def test_refusals(planner, shape, axes, dtype, options, error, words):
    with pytest.raises(error, match=words):
        planner(shape, axes, dtype, **options)


@pytest.mark.parametrize(
    ("shape", "axes", "options", "key"),
    [
        ((8192, 32), (1, 0), {}, 10001),
        ((8192, 32), (1, 0), {"vconv": True}, 10002),
        ((8192, 32), (1, 0), {"vconv": True, "small_shape_bytes": 4_000_000}, 10001),
        ((8192, 32), (1, 0), {"small_shape_bytes": 1 << 20}, 10002),
        ((8192, 32), (1, 0), {"small_shape_bytes": (1 << 20) + 1}, 10001),
        ((8192, 32), (1, 0), {"vconv": True, "ub_bytes": 2 << 20}, 10001),
        ((50, 50, 40), (1, 0, 2), {"vconv": True}, 10004),
        ((50, 50, 39), (1, 0, 2), {"vconv": True}, 10001),
        ((70, 70, 31), (1, 0, 2), {"vconv": True}, 10001),
    ],
)
def test_the_small_shape_threshold(shape, axes, options, key):
    assert ascend.tiling(shape, axes, "float32", **options).key == key


def test_the_share_alignment():
    for alignment, cores, share in [(None, 63, 160), (4, 65, 156), (1024, 40, 256)]:
        t = ascend.tiling((100, 100), (1, 0), "float32", share_alignment_bytes=alignment)
        assert (t.cores, t.fields["blkFactor"]) == (cores, share)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"small_shape_bytes": -1}, "small_shape_bytes must be from 0"),
        ({"small_shape_bytes": 40_000}, "only for tensors larger than the buffer"),
        ({"share_alignment_bytes": 0}, "share_alignment_bytes must be from 1"),
        ({"share_alignment_bytes": 6}, "no multiple of an element's 4 bytes"),
    ],
)
def test_bad_tuning(options, words):
    with pytest.raises(ValueError, match=words):
        ascend.tiling((100, 100), (1, 0), "float32", **options)

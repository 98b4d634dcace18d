"""``reaxis explain``, as typed."""

import json
from xml.etree import ElementTree

import pytest

import reaxis

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def explain(run):
    def printed(words, status=0):
        outcome = run(f"explain {words}", status)
        assert status or not outcome.err
        return outcome.err if status else outcome.out

    return printed


def tooltips(path):
    """Return those of the tiles, without those of the bars."""
    titles = ElementTree.parse(path).iter(f"{SVG}title")
    return [title.text for title in titles if " at " in title.text]


def test_a_chips_kernel_is_counted_and_drawn(explain):
    words = "--shape 4,5,6,16 --axes 0,2,1,3 --dtype float16 --target ascend910b --cores 1"
    text = explain(words)
    assert "3 of 4 loads can overlap a store" in text
    assert "MTE2 load    0  1  2  3  .  .\n" in text
    assert "MTE3 store   .  .  0  1  2  3\n" in text
    assert json.loads(explain(f"{words} --json"))["alternative"]["profile"]["read_bytes"] == 3840
    assert "are 50% full" in explain("--shape 9,7,4 --axes 1,0,2 --target ascend950 --simt-runs")
    assert "fails: " in explain("--shape 10960,408 --dtype float16 --target ascend950")
    assert "not simulated above" in explain("--shape 100000,100000 --target ascend950")


def test_the_cpu_is_the_default_target(explain):
    plan = reaxis.plan((3000, 2000), (1, 0), "float16", threads=3)
    words = "--shape 3000x2000 --axes -1,0 --dtype half --cores 3"
    assert str(plan) in explain(words)
    data = json.loads(explain(f"{words} --json"))
    assert (data["target"], data["axes"], data["bytes"]) == ("cpu", [1, 0], 12_000_000)
    assert (data["strategy"], data["tile"]) == (plan.strategy, plan.info.tile)
    assert data["workers"] == plan.info.workers


def test_a_gpu_is_explained_without_one(explain):
    plan = reaxis.plan((500, 700), (1, 0), "float32", device="cuda")
    assert str(plan) in explain("--shape 500,700 --target cuda --svg t.svg")
    blocks = {text.split(":")[0] for text in tooltips("t.svg")}
    assert blocks == {f"block {block}" for block in range(plan.info.workers)}


def test_a_chip_gets_reasons_buffers_and_bursts(explain):
    text = explain("--shape 8,2048,32,64 --axes 0,2,1,3 --dtype float16 --target Ascend950")
    for words in [
        "reduced    [8, 2048, 32, 64] by axes [0, 2, 1, 3]",
        "N_LAST, key 10004",
        "SMALL_SHAPE  67108864 bytes is not below 4000000",
        "cores      64 of 64",
        "2 x 126976 bytes, in ping-pong",
        "blocks of 32",
        "nothing ran on an NPU",
    ]:
        assert words in text
    assert "warning" not in text


def test_both_answers_are_shown_where_gather_changes_them(explain):
    words = "--shape 36,203,26,31 --axes 3,0,1,2 --dtype int64 --target ascend950 --cores 40"
    words += " --ub-bytes 192K"
    text = explain(words)
    assert text.index("CUT_ONCE, key") < text.index("With GATHER") < text.index("GATHER, key")
    off, on = (json.loads(explain(f"{words} --json {flag}")) for flag in ("", "--gather"))
    assert (off["key"], off["alternative"]["key"]) == (10002, 10006)
    assert (on["key"], on["alternative"]["key"]) == (10006, 10002)
    assert on["fields"]["blkAxes"][0] == 1080
    assert json.loads(explain("--shape 9,9 --target ascend950 --json"))["alternative"] is None


def test_findings_and_warnings_are_printed(explain):
    text = explain("--shape 13,197 --dtype fp16 --target ascend950 --cores 40")
    assert "finding    the formulas ask for 41 cores, but only 40 exist" in text
    text = explain("--shape 999,1000 --target ascend950 --cores 100")
    assert "near the 4,000,000-byte threshold" in text
    assert "100 cores were asked for, but ascend950 has 64" in text


def test_the_910_family(explain):
    words = "--axes 0,2,1 --dtype float16 --target ascend910b"
    data = json.loads(explain(f"--shape 64,30,68 {words} --json"))
    assert (data["operator"], data["key"], data["cores"]) == ("TransposeV2", 20, 48)
    data = json.loads(explain(f"--shape 1,30,68 {words} --json"))
    assert (data["modelled"], data["key"], data["alternative"]["key"]) == (False, None, 20)
    text = explain(f"--shape 64,300,68 {words}")
    assert "not modelled" in text
    assert "Unsupported shape" in text
    assert "no tiles to draw" in explain(f"--shape 64,300,68 {words} --svg t.svg", 1)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--axes 1,0", "--shape"),
        ("--shape 2,3 --axes 0,0", "repeated"),
        ("--shape 2,-3", "-3"),
        ("--shape 4294967296,4294967296", "overflow"),
        ("--shape 2,3 --target 'tpu\x1b[2J'", "tpu\\x1b"),
        ("--shape 2,3 --gather", "need a chip"),
        ("--shape 2,3 --cores 5000", "1024"),
        ("--shape 2,3 --target cuda --cores 2", "GPU"),
        ("--shape 2,0 --target ascend950", "empty"),
        ("--shape 2,3 --target ascend910b --ub-bytes 0", "ub_bytes"),
    ],
)
def test_wrong_usage(explain, words, complaint):
    assert complaint in explain(words, 2)


def test_the_picture_has_every_tile_once(explain):
    explain("--shape 3,700,900 --axes 0,2,1 --target ascend950 --cores 8 --svg t.svg")
    t = reaxis.ascend.tiling((3, 700, 900), (0, 2, 1), "float32", cores=8)
    tiles = map(t.tile, range(t.tile_count))
    expected = [f"core {core}: {list(extent)} at {list(origin)}" for core, origin, extent in tiles]
    assert sorted(tooltips("t.svg")[: t.tile_count]) == sorted(expected)


def test_the_cpu_picture_gives_each_thread_its_share(explain):
    data = json.loads(explain("--shape 2000,3000 --cores 3 --json --svg t.svg"))
    owners = [text.split(":")[0] for text in tooltips("t.svg")]
    counts = [owners.count(f"thread {worker}") for worker in range(data["workers"])]
    assert sum(counts) == data["tile_count"]
    assert max(counts) - min(counts) <= 1


@pytest.mark.parametrize("target", ["cpu", "ascend950"])
@pytest.mark.parametrize("shape", ["1", "7", "1000000,1000000", ",".join(["2"] * 40)])
def test_the_picture_stays_small(explain, tmp_path, shape, target):
    explain(f"--shape {shape} --target {target} --svg t.svg")
    assert 1 <= len(tooltips("t.svg")) < 30000


def test_text_stays_text_in_the_picture(explain):
    explain("--shape 5,6 --dtype '<M8[ns]' --svg t.svg")
    explain("--shape 5,6 --dtype '<U3' --svg t.svg")
    assert next(ElementTree.parse("t.svg").iter(f"{SVG}text")).text.startswith("<U3 [5, 6]")


def test_only_a_picture_is_replaced_without_force(explain, tmp_path):
    (tmp_path / "notes").write_text("keep")
    assert "--force" in explain("--shape 5,6 --svg notes", 1)
    assert (tmp_path / "notes").read_text() == "keep"
    explain("--shape 5,6 --svg notes --force")
    assert tooltips("notes")
    assert "cannot write missing/t.svg: No such file" in explain(
        "--shape 5,6 --svg missing/t.svg", 1
    )

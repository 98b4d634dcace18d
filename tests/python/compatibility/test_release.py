"""What a release wrote keeps opening. Its records are never edited."""

from pathlib import Path

from files.samples import snapshot
from reaxis import files

RELEASE = Path(__file__).parents[2] / "data/release-0.1"


def test_a_converted_checkpoint_opens_and_converts_back_whole(tmp_path):
    tensors = [tensor for file in files.info(RELEASE / "converted") for tensor in file.tensors]
    assert {tensor.name: (tensor.layout, tensor.logical_shape) for tensor in tensors} == {
        "fc.weight": ("FRACTAL_NZ", (18, 5)),
        "fc.bias": (None, None),
        "packed.qweight": ("FRACTAL_NZ", (3, 16)),
        "conv.weight": ("FRACTAL_Z", (3, 5, 2, 1)),
        "stem.weight": ("OHWI", (2, 3, 2, 2)),
    }
    report = files.convert(RELEASE / "converted", tmp_path / "back", "ND")
    assert report.notes == ()
    assert snapshot(tmp_path / "back") == snapshot(RELEASE / "original")

import argparse

import pytest

from reaxis.cli import values


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (values.integers, "2x3x5", (2, 3, 5)),
        (values.integers, "torch.Size([2, 3])", (2, 3)),
        (values.integers, "(4,)", (4,)),
        (values.integers, "()", ()),
        (values.integers, "\N{MINUS SIGN}1\N{FULLWIDTH COMMA}0", (-1, 0)),
        (values.byte_count, "1G", 1 << 30),
        (values.byte_count, "512MiB", 512 << 20),
        (values.byte_count, "1.5 gb", 3 << 29),
        (values.named_sizes, "n = 12, d=64", [("n", 12), ("d", 64)]),
        (lambda text: values.dtype(text).name, "fp16", "float16"),
        (lambda text: values.dtype(text).name, "Half", "float16"),
        (lambda text: values.dtype(text).name, "BF16", "bfloat16"),
        (lambda text: values.dtype(text).name, "torch.float", "float32"),
        (lambda text: values.dtype(text).name, "ACL_FLOAT", "float32"),
        (lambda text: values.dtype(text).name, "DT_FLOAT16", "float16"),
    ],
)
def test_values(parse, text, value):
    assert parse(text) == value


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (values.integers, "1,,2"),
        (values.integers, "1.5"),
        (values.byte_count, "-1G"),
        (values.named_sizes, "n"),
        (values.dtype, "object"),
    ],
)
def test_wrong_values(parse, text):
    with pytest.raises(argparse.ArgumentTypeError, match="expected"):
        parse(text)

"""Derivatives are right or refused, never dropped."""

import pytest
import torch

import reaxis

CHANNELS = {"scale": [2, -3, 0.5], "offset": [1, 2, 3], "channel_axis": 1}


def tracked(dtype=torch.float64):
    generator = torch.Generator().manual_seed(0)
    return torch.randn(3, 2, 2, dtype=dtype, generator=generator, requires_grad=True)


@pytest.mark.parametrize(
    ("dtype", "function"),
    [
        (torch.float64, lambda x: reaxis.permute(x, (2, 0, 1), alpha=-2.5)),
        (torch.float64, lambda x: reaxis.permute(x, (2, 0, 1), alpha=3, **CHANNELS)),
        (torch.float64, lambda x: reaxis.permute(x, scale=2, offset=[1, 2], channel_axis=0)),
        (torch.float64, lambda x: reaxis.rearrange(x, "a b c -> (c b) a", **CHANNELS)),
        (torch.complex128, lambda x: reaxis.permute(x, (2, 0, 1), alpha=2 - 3j)),
        (torch.complex128, lambda x: reaxis.permute(x, (2, 0, 1), alpha=2 - 3j, conj=True)),
        (torch.complex128, lambda x: reaxis.plan(x.shape, None, x.dtype)(x, conj=True)),
    ],
)
def test_against_finite_differences(dtype, function):
    x = tracked(dtype)
    assert torch.autograd.gradcheck(function, x, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(function, x)


@pytest.mark.parametrize("source", [torch.bfloat16, torch.float32])
@pytest.mark.parametrize("result", [torch.float16, torch.float64])
def test_a_cast_gives_a_gradient_of_the_sources_type(source, result):
    x = tracked(source)
    y = reaxis.permute(x, (2, 0, 1), dtype=result, **CHANNELS)
    weights = torch.arange(12, dtype=result).reshape(y.shape)
    y.backward(weights)
    expected = (weights * torch.tensor(CHANNELS["scale"])[:, None]).permute(1, 2, 0).to(source)
    torch.testing.assert_close(x.grad, expected, rtol=0, atol=0)


def test_functional_transforms():
    def function(x):
        return reaxis.permute(x, dtype=torch.float32, alpha=2, offset=5)

    x = tracked().detach()
    torch.testing.assert_close(torch.func.grad(lambda x: function(x).sum())(x), 0 * x + 2)
    torch.testing.assert_close(
        torch.func.jvp(function, (x,), (x,))[1], 2 * x.float().permute(2, 1, 0)
    )


def test_what_has_no_derivative_is_refused():
    x = tracked()
    with pytest.raises(TypeError, match=r"cast to torch\.uint8 has none"):
        reaxis.permute(x, dtype="uint8")
    with pytest.raises(ValueError, match="requires grad"):
        reaxis.permute(x, out=torch.zeros(2, 2, 3, dtype=x.dtype), beta=1)
    learned = torch.ones(3, requires_grad=True)
    for options in ({"alpha": learned[0]}, {"scale": learned}, {"offset": list(learned)}):
        with pytest.raises(ValueError, match="requires grad"):
            reaxis.permute(x.detach(), **{"scale": 1, "channel_axis": 2, **options})
    with torch.no_grad():
        assert reaxis.permute(x, dtype="uint8", scale=learned, channel_axis=2).dtype == torch.uint8

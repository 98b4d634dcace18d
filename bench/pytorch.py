"""reaxis against einops, PyTorch and torchvision, side by side, with results checked.

python bench/pytorch.py [--threads N] [tiny] [large] [models] [compiled] [loader]
"""

import argparse
import statistics
import time
from functools import partial

import einops
import numpy as np
import torch
from torch import nn

import reaxis
from reaxis.cli.timing import best_seconds
from reaxis.torch import Collate, ToTensor

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def report(name, seconds, unit):
    scale = {"us": 1e6, "ms": 1e3}[unit]
    times = "  ".join(f"{who} {each * scale:.1f} {unit}" for who, each in seconds.items())
    best_peer = min(each for who, each in seconds.items() if who != "reaxis")
    print(f"{name:50} {times}  ({best_peer / seconds['reaxis']:.2f} times)", flush=True)


def with_backward(forward, x, gradient):
    x.grad = None
    forward(x).backward(gradient)
    return x.grad


def compare(name, ways, x, unit, size):
    """Time each way forward, forward while tracked, and forward and backward."""
    results = [way(x) for way in ways.values()]
    tracked = x.clone().requires_grad_()
    gradients = [with_backward(way, tracked, results[0]) for way in ways.values()]
    assert all(torch.equal(each, group[0]) for group in (results, gradients) for each in group)
    for label, run in (
        ("", lambda way: way(x)),
        (", tracked", lambda way: way(tracked)),
        (", with backward", lambda way: with_backward(way, tracked, results[0])),
    ):
        runs = {who: partial(run, way) for who, way in ways.items()}
        report(name + label, best_seconds(runs, size, rounds=7), unit)


def tiny():
    x = torch.randn(2, 3, 8)
    ways = {
        "reaxis": lambda x: reaxis.permute(x, (2, 0, 1)),
        "einops": lambda x: einops.rearrange(x, "a b c -> c a b").contiguous(),
    }
    compare("permute [2, 3, 8]", ways, x, "us", 60_000)
    ways = {
        "reaxis": lambda x: reaxis.rearrange(x, "b s (n d) -> b n s d", n=2),
        "einops": lambda x: einops.rearrange(x, "b s (n d) -> b n s d", n=2).contiguous(),
    }
    compare("heads [2, 3, 8]", ways, x, "us", 60_000)
    ways = {
        "reaxis": lambda x: reaxis.permute(x, (1, 0)),
        "einops": lambda x: einops.rearrange(x, "a b -> b a").contiguous(),
    }
    compare("transpose [3, 8]", ways, x[0], "us", 60_000)


def large():
    for shape, axes in ((16, 1024, 12, 64), (0, 2, 1, 3)), ((64, 3, 224, 224), (0, 2, 3, 1)):
        ways = {
            "reaxis": partial(reaxis.permute, axes=axes),
            "PyTorch": lambda x, axes=axes: x.permute(axes).contiguous(),
        }
        compare(f"{list(shape)} by {axes}", ways, torch.randn(shape), "ms", 1 << 30)


class Model(nn.Module):
    def __init__(self, rearrange):
        super().__init__()
        self.rearrange = rearrange
        torch.manual_seed(0)
        self.build()


class Transformer(Model):
    WIDTH, HEADS = 192, 3

    def build(self):
        width = self.WIDTH
        self.embed = nn.Linear(16 * 16 * 3, width)
        self.blocks = nn.ModuleList(
            nn.ModuleList([nn.Linear(width, 3 * width), nn.Linear(width, width), mlp(width)])
            for _ in range(2)
        )

    def forward(self, x):
        x = self.embed(self.rearrange(x, "b c (h p) (w q) -> b (h w) (p q c)", p=16, q=16))
        for project, merge, feed_forward in self.blocks:
            joined = project(nn.functional.layer_norm(x, [self.WIDTH]))
            q, k, v = self.rearrange(joined, "b s (t n d) -> t b n s d", t=3, n=self.HEADS)
            heads = nn.functional.scaled_dot_product_attention(q, k, v)
            x = x + merge(self.rearrange(heads, "b n s d -> b s (n d)"))
            x = x + feed_forward(x)
        return x


class PixelShuffle(Model):
    def build(self):
        self.body = nn.Sequential(
            nn.Conv2d(12, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 48, 3, padding=1)
        )

    def forward(self, x):
        x = self.body(self.rearrange(x, "b c (h p) (w q) -> b (c p q) h w", p=2, q=2))
        return self.rearrange(x, "b (c p q) h w -> b c (h p) (w q)", p=4, q=4)


class ConvNeXt(Model):
    def build(self):
        self.stem = nn.Conv2d(3, 96, 4, stride=4)
        self.depthwise = nn.Conv2d(96, 96, 7, padding=3, groups=96)
        self.pointwise = mlp(96)

    def forward(self, x):
        x = self.stem(x)
        y = self.pointwise(self.rearrange(self.depthwise(x), "b c h w -> b h w c"))
        return x + self.rearrange(y, "b h w c -> b c h w")


MODELS = Transformer, PixelShuffle, ConvNeXt


def mlp(width):
    wide = 4 * width
    return nn.Sequential(
        nn.LayerNorm(width), nn.Linear(width, wide), nn.GELU(), nn.Linear(wide, width)
    )


def train(model, x):
    model.zero_grad()
    model(x).square().mean().backward()


def median_seconds(runs, rounds):
    samples = {who: [] for who in runs}
    for _ in range(rounds):
        for who, run in runs.items():
            start = time.perf_counter()
            run()
            samples[who].append(time.perf_counter() - start)
    return {who: statistics.median(times) for who, times in samples.items()}


def models(prepare=lambda model: model):
    x = torch.randn(8, 3, 224, 224)
    for kind in MODELS:
        pair = {each.__name__: prepare(kind(each.rearrange)) for each in (reaxis, einops)}
        torch.testing.assert_close(pair["reaxis"](x), pair["einops"](x), rtol=1e-4, atol=1e-4)
        for name, step in ("training", train), ("inference", torch.no_grad()(nn.Module.__call__)):
            runs = {who: partial(step, model, x) for who, model in pair.items()}
            report(f"{kind.__name__}, {name}", median_seconds(runs, rounds=9), "ms")


def compiled():
    models(partial(torch.compile, fullgraph=True))


class Photos(torch.utils.data.Dataset):
    def __init__(self, transform=None):
        from PIL import Image

        pixels = np.random.default_rng(0).integers(0, 256, (64, 224, 224, 3), np.uint8)
        self.images, self.transform = list(map(Image.fromarray, pixels)), transform

    def __len__(self):
        return 1 << 20

    def __getitem__(self, index):
        image = self.images[index % len(self.images)]
        return image if self.transform is None else self.transform(image), index


def loader(batches=16, batch=64):
    from torchvision import transforms

    theirs = transforms.Compose([transforms.ToTensor(), transforms.Normalize(MEAN, STD)])
    ways = {
        "reaxis": (Photos(), Collate(MEAN, STD)),
        "with ToTensor": (Photos(ToTensor(MEAN, STD)), None),
        "torchvision": (Photos(theirs), None),
    }
    for start in "fork", "spawn":
        rates, first = {}, []
        for who, (data, collate) in ways.items():
            options = {"num_workers": 2, "collate_fn": collate, "multiprocessing_context": start}
            stream = iter(torch.utils.data.DataLoader(data, batch, **options))
            first.append(next(stream))
            for _ in range(7):  # more than was prefetched while the workers started
                next(stream)
            began = time.perf_counter()
            for _ in range(batches):
                next(stream)[0].view(-1)[::1024].sum()  # a receiver pays for mapping each page
            rates[who] = batches * batch / (time.perf_counter() - began)
            del stream
        for each in first:
            torch.testing.assert_close(each, first[-1])
        figures = "  ".join(f"{who} {rate:.0f}" for who, rate in rates.items())
        lead = rates["reaxis"] / rates["torchvision"]
        print(f"{f'images a second, {start}':50} {figures}  ({lead:.2f} times)", flush=True)


def main():
    parts = {part.__name__: part for part in (tiny, large, models, compiled, loader)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("parts", nargs="*", default=list(parts))
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    for name in options.parts:
        # A count that is set holds in the loader's workers too.
        reaxis.set_num_threads(None if name == "loader" else options.threads)
        parts[name]()


if __name__ == "__main__":
    main()

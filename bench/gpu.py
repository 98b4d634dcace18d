"""Time reaxis on a GPU against a device copy, PyTorch eager, CuPy and torch.compile.

A figure is the copy's time over the contender's, so 1.00 is as fast as copying; the copy reads and
writes as many bytes in all as the case. Each contender is captured in a CUDA graph that runs it on
many pairs of buffers, and its replays are timed with CUDA events after L2 has been flushed. Every
result of reaxis is compared with PyTorch's first. Figures are printed and saved as they come: first
calls and contractions by the host's clock, then the cases, with each family's first ahead of any
family's second.

Exit status: 0 if the targets for an H100 are met, 3 if one is missed, 1 if a result is wrong.
"""

import argparse
import contextlib
import functools
import itertools
import json
import math
import statistics
import sys
import time
from pathlib import Path

import torch

import reaxis
from gpu_cases import all_cases, shrunk
from reaxis.cli.timing import geometric_mean

CONTENDERS = ["reaxis", "measured", "eager", "cupy", "compiled"]
SMALL_FAMILIES = {"cache", "tiny"}
MAX_BUFFER_PAIRS = 40
REPLAYS = 5
# torch.compile takes seconds for a case, so it gets one in this many.
COMPILED_EVERY = 9
# Each formula, and the extent of all its indices: coupled cluster, a tensor times a matrix, and a
# gate on two of several sites.
CONTRACTIONS = {"ijab,kbcj->ikac": 48, "abcd,ec->abed": 80, "abcdef,ghbe->agcdhf": 18}
# As cudaMalloc aligns.
ALIGNMENT = 256

FAMILY_TARGET = 0.90
# Families with arithmetic have this one instead.
COMPUTING_TARGET = 0.85
COMPUTING_FAMILIES = {"cast", "scaling"}
LARGE_CASE_TARGET = 0.60
LARGE_CASE_BYTES = 50e6
# A tiny copy is nothing but a launch.
LAUNCH_BOUND_RATIO = 0.67
# Differences smaller than this are noise.
TOLERANCE = 1.05


class WrongResultError(Exception):
    pass


class Bench:
    """Two pools of device memory that all cases are cut from."""

    def __init__(self, largest, cupy):
        l2_bytes = torch.cuda.get_device_properties(0).L2_cache_size
        size = 2 * max(largest + ALIGNMENT, 4 * l2_bytes)
        # Such bytes are normal numbers in every float type.
        self.sources = torch.randint(16, 60, (size,), dtype=torch.uint8, device="cuda")
        self.results = torch.zeros(size, dtype=torch.uint8, device="cuda")
        self.flusher = torch.ones(l2_bytes, device="cuda")
        self.cupy = cupy

    def buffers(self, sizes):
        """Return pairs of byte ranges of these sizes, from the two pools."""
        pitch = -(-max(sizes) // ALIGNMENT) * ALIGNMENT
        return [
            (self.sources[start : start + sizes[0]], self.results[start : start + sizes[1]])
            for start in range(0, len(self.sources) - pitch + 1, pitch)[:MAX_BUFFER_PAIRS]
        ]

    def microseconds(self, run, pairs):
        """Return the median time of one ``run(x, out)`` on the device."""
        for pair in pairs[:2]:
            run(*pair)  # compiles and loads kernels
        torch.cuda.synchronize()
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin()
        try:
            for pair in pairs:
                run(*pair)
        finally:
            graph.capture_end()
        times = []
        for _ in range(REPLAYS):
            start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
            self.flusher.sum()
            start.record()
            graph.replay()
            end.record()
            end.synchronize()
            times.append(1e3 * start.elapsed_time(end) / len(pairs))
        return statistics.median(times)

    def measure(self, case, compiles, measures):
        """Return each contender's time. Raise ``WrongResultError`` if reaxis disagrees."""
        pairs = [
            (x.view(case.dtype).view(case.shape), out.view(case.out_dtype).view(case.out_shape))
            for x, out in self.buffers(case.sizes)
        ]
        runs = {"reaxis": case.own}
        if measures and case.axes is not None:
            types = {"dtype": case.dtype, "out_dtype": case.out_dtype}
            plan = reaxis.plan(case.shape, case.axes, **types, device="cuda", effort="measure")
            runs["measured"] = lambda x, out: plan(x, out=out)
        x, out = pairs[0]
        expected = case.eager(x, torch.empty_like(out))
        for run in runs.values():
            run(x, out.fill_(7))
            if not torch.equal(out, expected):
                raise WrongResultError
        times = {name: self.microseconds(run, pairs) for name, run in runs.items()}
        times["eager"] = self.microseconds(case.eager, pairs)
        flat = self.buffers([sum(case.sizes) // 2] * 2)
        times["copy"] = min(
            self.microseconds(lambda x, out: out.copy_(x), flat),
            self.microseconds(lambda x, out: reaxis.permute(x, out=out), flat),
        )
        if (cupy := self.cupy) and case.axes is not None:
            with optional("CuPy"):
                wrapped = [(cupy.from_dlpack(x), cupy.from_dlpack(out)) for x, out in pairs]
                times["cupy"] = self.microseconds(
                    lambda x, out: cupy.copyto(out, x.transpose(case.axes)), wrapped
                )
        if compiles and case.axes is not None:
            with optional("torch.compile"):
                torch.compiler.reset()
                compiled = torch.compile(
                    lambda x: x.permute(case.axes).contiguous().to(case.out_dtype), dynamic=False
                )
                times["compiled"] = self.microseconds(lambda x, out: compiled(x), pairs)
        return times


@contextlib.contextmanager
def optional(peer):
    """A peer that cannot do a case is left out of it."""
    try:
        yield
    except Exception as error:
        print(f"  {peer} is left out: {type(error).__name__}: {str(error)[:200]}")


def ratio(row, name):
    return row["microseconds"]["copy"] / row["microseconds"][name]


def family_means(rows):
    families = {}
    for row in rows:
        families.setdefault(row["family"], []).append(row)
    return {
        family: {
            name: geometric_mean(ratio(row, name) for row in own if name in row["microseconds"])
            for name in CONTENDERS
        }
        for family, own in families.items()
    }


def missed_targets(rows):
    missed = []
    for family, means in family_means(rows).items():
        target = COMPUTING_TARGET if family in COMPUTING_FAMILIES else FAMILY_TARGET
        if family not in SMALL_FAMILIES and means["reaxis"] < target:
            missed.append(f"{family} is at {means['reaxis']:.2f} of the copy, under {target:.2f}")
    for row in rows:
        own, eager = ratio(row, "reaxis"), ratio(row, "eager")
        if row["bytes"] > LARGE_CASE_BYTES and own < LARGE_CASE_TARGET:
            missed.append(f"{row['name']} is at {own:.2f}, under {LARGE_CASE_TARGET:.2f}")
        if own * TOLERANCE < eager:
            missed.append(f"{row['name']} is at {own:.2f}, behind PyTorch eager's {eager:.2f}")
        if row["family"] == "tiny" and own < LAUNCH_BOUND_RATIO:
            missed.append(f"{row['name']} takes {1 / own:.1f} times as long as a bare launch")
    return missed


def wall_microseconds(run, repeats):
    run()
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(repeats):
        run()
    torch.cuda.synchronize()
    return 1e6 * (time.perf_counter() - start) / repeats


def measure_calls(max_bytes):
    """Return reaxis' and PyTorch's times by the host's clock, for what a graph does not show."""
    image = shrunk([32, 1080, 1920, 3], 1, max_bytes)
    axes = (0, 3, 1, 2)
    host = torch.randint(0, 256, image, dtype=torch.uint8)
    device = host.cuda()
    planes, host_planes = (x.permute(axes).contiguous() for x in (device, host))
    floats = planes.float()
    old = torch.zeros(image, device="cuda")
    tiny, tiny_out = torch.zeros((2, 8, 8), device="cuda")
    # Each call has a length that none before it had, so that it is planned.
    tokens = torch.zeros(shrunk([8, 1024, 12, 64], 2, max_bytes), dtype=torch.half, device="cuda")
    lengths = [itertools.cycle(range(tokens.shape[1], 0, -1)) for _ in range(2)]
    calls = {
        "a new sequence length": (
            lambda: reaxis.permute(tokens[:, : next(lengths[0])], (0, 2, 3, 1)),
            lambda: tokens[:, : next(lengths[1])].permute(0, 2, 3, 1).contiguous(),
        ),
        "a tiny call": (
            lambda: reaxis.permute(tiny, out=tiny_out),
            lambda: tiny_out.copy_(tiny.T),
        ),
        "a tiny call, new result": (lambda: reaxis.permute(tiny), lambda: tiny.T.contiguous()),
        "a border of ones": (
            lambda: reaxis.pad(tiny, 1, constant_values=1.0),
            lambda: torch.nn.functional.pad(tiny, (1,) * 4, value=1.0),
        ),
        "images, host to GPU": (
            lambda: reaxis.permute(host, axes, out=planes),
            lambda: planes.copy_(host.cuda().permute(axes)),
        ),
        "images, GPU to host": (
            lambda: reaxis.permute(device, axes, out=host_planes),
            lambda: host_planes.copy_(device.permute(axes).contiguous()),
        ),
        "images, scaled to float32": (
            lambda: reaxis.permute(device, axes, out=floats, dtype="float32", alpha=1 / 255),
            lambda: torch.mul(device.permute(axes), 1 / 255, out=floats),
        ),
        "float32, accumulated": (
            lambda: reaxis.permute(old, axes, out=floats, alpha=2, beta=1),
            lambda: floats.add_(old.permute(axes), alpha=2),
        ),
    }
    return {
        name: [wall_microseconds(run, 500 if name.startswith("a ") else 5) for run in runs]
        for name, runs in calls.items()
    }


def measure_contractions(max_bytes):
    """Return reaxis' and PyTorch's times for each formula, or ``None`` if their results differ."""
    times = {}
    for formula, extent in CONTRACTIONS.items():
        ranks = [len(term) for term in formula.partition("->")[0].split(",")]
        extent = max(2, int(min(extent, (max_bytes / 4) ** (1 / max(ranks)))))
        # Sums of such products are exact, in any order.
        pair = [torch.randint(-2, 3, (extent,) * rank, device="cuda").float() for rank in ranks]
        runs = (
            functools.partial(reaxis.einsum, formula, *pair),
            lambda formula=formula, pair=pair: torch.einsum(formula, *pair).contiguous(),
        )
        agree = torch.equal(runs[0](), runs[1]())
        times[formula] = [wall_microseconds(run, 5) for run in runs] if agree else None
    return times


def measure_cases(cases, compile_seconds, measures, deadline):
    """Yield a row for each case until the deadline, without times if its result is wrong."""
    cupy = None
    with contextlib.ExitStack() as streams:
        # Graphs cannot be captured on the default stream. Both libraries use this one.
        stream = torch.cuda.Stream()
        with optional("CuPy"):
            import cupy

            stream = torch.cuda.ExternalStream(
                streams.enter_context(cupy.cuda.Stream(non_blocking=True)).ptr
            )
        streams.enter_context(torch.cuda.stream(stream))
        bench = Bench(max(max(case.sizes) for case in cases), cupy)
        for number, case in enumerate(cases):
            row = {"family": case.family, "name": case.name, "bytes": sum(case.sizes) // 2}
            compiles = number % COMPILED_EVERY == 0 and compile_seconds > 0
            start = time.monotonic()
            with contextlib.suppress(WrongResultError):
                row["microseconds"] = bench.measure(case, compiles, measures)
            compile_seconds -= time.monotonic() - start if compiles else 0
            yield row
            if time.monotonic() > deadline:
                break
        del bench  # while its stream exists
        torch.cuda.synchronize()


def print_row(name, figures, suffix=""):
    values = [figures.get(contender, math.nan) for contender in CONTENDERS]
    cells = [f"{'-':>9}" if math.isnan(value) else f"{value:9.2f}" for value in values]
    print(f"{name:26}", *cells, suffix, flush=True)


def main(argv=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--family", nargs="*", help="only these families")
    parser.add_argument("--every", type=int, default=1, help="only each Nth case")
    parser.add_argument("--max-bytes", type=float, default=math.inf, help="shrink cases to this")
    parser.add_argument("--compile-seconds", type=float, default=0, help="torch.compile's budget")
    parser.add_argument("--measure", action="store_true", help='also plans of effort="measure"')
    parser.add_argument("--seconds", type=float, default=math.inf, help="start no case after this")
    parser.add_argument("--json", type=Path, help="write all times here")
    arguments = parser.parse_args(argv)
    deadline = time.monotonic() + arguments.seconds

    cases = all_cases(arguments.max_bytes)
    cases = [case for case in cases if not arguments.family or case.family in arguments.family]
    cases = cases[:: arguments.every]
    if not cases:
        parser.error("no case is of these families")

    gpu = torch.cuda.get_device_properties(0).name
    rows, wrong, calls = [], [], {}

    def save():
        if arguments.json:
            report = {"gpu": gpu, "cases": rows, "wrong": wrong_formulas + wrong, "calls": calls}
            report["not_run"] = len(cases) - len(rows) - len(wrong)
            arguments.json.write_text(json.dumps(report, indent=1))

    calls |= measure_calls(arguments.max_bytes)
    contractions = measure_contractions(arguments.max_bytes)
    calls |= {formula: times for formula, times in contractions.items() if times}
    wrong_formulas = [formula for formula in contractions if formula not in calls]
    save()
    print(f"{'microseconds on the host':26} {'reaxis':>9} {'eager':>9}")
    for name, (own, eager) in calls.items():
        print(f"{name:26} {own:9.1f} {eager:9.1f}")

    print(f"\n{gpu:26}", *(f"{name:>9}" for name in CONTENDERS), f"{'reaxis, us':>10}")
    for row in measure_cases(cases, arguments.compile_seconds, arguments.measure, deadline):
        if times := row.get("microseconds"):
            rows.append(row)
            figures = {name: ratio(row, name) for name in times}
            print_row(row["name"], figures, f"{times['reaxis']:10.1f}")
        else:
            wrong.append(row["name"])
            print(f"{row['name']:26} WRONG RESULT", flush=True)
        save()
    if untimed := len(cases) - len(rows) - len(wrong):
        print(f"The time is up, and {untimed} of {len(cases)} cases were not run.")

    print("\ngeometric means")
    for family, means in family_means(rows).items():
        print_row(family, means)
    missed = missed_targets(rows)
    print(*(f"MISSED: {line}" for line in missed), f"{len(missed)} targets missed", sep="\n")
    if wrong or wrong_formulas:
        print("WRONG RESULTS:", "; ".join(wrong_formulas + wrong))
        return 1
    return 3 if missed else 0


if __name__ == "__main__":
    sys.exit(main())

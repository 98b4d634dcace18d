"""Contractions in float64, each with a row-major result, as multiples of NumPy's speed.

python bench/contract.py [--seed N] [--tensors]

The formulas are of the kinds in Springer and Bientinesi's benchmark (2016), with extents drawn from
the seed. Each library runs in a process of its own, so that their threads do not meet. TBLIS needs
pytblis.
"""

import argparse
import math
import multiprocessing
import random
import statistics
import string
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec

import numpy as np

import reaxis

FORMULAS = """efbad,cf->abcde efcad,bf->abcde dbea,ec->abcd ecbfa,fd->abcde deca,be->abcd
bda,dc->abc ebad,ce->abcd dega,gfbc->abcdef degb,gfac->abcdef dca,bd->abc acd,db->abc
aebf,dfce->abcd eafd,fbec->abcd cad,dcb->ab""".split()  # noqa: SIM905
SHORT_EXTENT = 24
QUBITS = 22


def cases(seed):
    """Yield a name, how often to time it, and its formulas with their extents."""
    rng = random.Random(seed)
    for formula in FORMULAS:
        terms = formula.replace("->", ",").split(",")
        largest = max(terms, key=len)
        elements = 1e6 if {*map(len, terms)} == {4} else 4e6
        extents = dict.fromkeys("".join(terms), SHORT_EXTENT)
        for index in sorted(largest):
            extents[index] = round(elements ** (1 / len(largest)) * rng.uniform(0.9, 1.1))
        yield formula, 4, [(formula, extents)]
    state, twos = string.ascii_lowercase[:QUBITS], dict.fromkeys(string.ascii_letters, 2)
    pairs = [rng.sample(state, 2) for _ in range(6)]
    gates = [f"YZ{p}{q},{state}->{state.replace(p, 'Y').replace(q, 'Z')}" for p, q in pairs]
    yield f"gates on {QUBITS} qubits", 4, [(gate, twos) for gate in gates]
    for least, most, count in (2, 7, 300), (6, 16, 60):
        calls = []
        for _ in range(count):
            a, b, c = ("".join(rng.sample(term, 4)) for term in ("abxy", "cdxy", "abcd"))
            calls.append((f"{a},{b}->{c}", {index: rng.randint(least, most) for index in "abcdxy"}))
        yield f"new shapes, {least} to {most}", 1, calls


def einsum_of(library):
    """Return its function, and what makes its operands."""
    if library == "TBLIS":
        import pytblis

        pytblis.set_num_threads(reaxis.num_threads())
        return lambda *call: np.ascontiguousarray(pytblis.contract(*call)), np.asarray
    if library == "NumPy":
        return lambda *call: np.ascontiguousarray(np.einsum(*call, optimize=True)), np.asarray
    if library == "reaxis":
        return reaxis.einsum, np.asarray
    import torch

    if library == "PyTorch":
        return lambda *call: torch.einsum(*call).contiguous(), torch.from_numpy
    return reaxis.einsum, torch.from_numpy


def measure(library, seed):
    """Return the seconds of each case, and a checksum of its first result."""
    (einsum, wrap), values, rows = einsum_of(library), np.random.default_rng(0), []
    for _, rounds, calls in cases(seed):
        work = []
        for formula, extents in calls:
            terms = formula.partition("->")[0].split(",")
            work.append((formula, *(wrap(values.random([extents[i] for i in t])) for t in terms)))
        best = math.inf
        for _ in range(rounds):
            start = time.perf_counter()
            for call in work:
                einsum(*call)
            best = min(best, time.perf_counter() - start)
        result = np.asarray(einsum(*work[0])).ravel()
        rows.append((best, result @ np.cos(np.arange(result.size))))
    return np.array(rows).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--tensors", action="store_true", help="also PyTorch, and reaxis on it")
    options = parser.parse_args()
    libraries = ["NumPy", *(["TBLIS"] if find_spec("pytblis") else []), "reaxis"]
    seconds, sums = {}, {}
    for library in libraries + ["PyTorch", "on tensors"] * options.tensors:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            seconds[library], sums[library] = process.submit(
                measure, library, options.seed
            ).result()
        assert np.allclose(sums[library], sums["NumPy"], atol=1e-4), library
    numpys = seconds.pop("NumPy")
    print(f"{'':22}{'NumPy, ms':>10}", *(f"{library:>10}" for library in seconds))
    for row, (name, *_) in enumerate(cases(options.seed)):
        ratios = (f"{numpys[row] / own[row]:10.2f}" for own in seconds.values())
        print(f"{name:22}{numpys[row] * 1e3:10.1f}", *ratios)
    means = (f"{statistics.geometric_mean(numpys / own):10.2f}" for own in seconds.values())
    print(f"{'geometric mean':32}", *means)


if __name__ == "__main__":
    main()

from helpers import run_python

PROGRAM = """
import threading
import numpy as np
import reaxis

x = np.random.default_rng(0).random((1200, 1100), "f4")
image = (x * 255).astype("u1").reshape(400, 1100, 3)
ones = np.ones((40, 30, 50, 20), "i4")
calls = {
    "einsum": lambda: reaxis.einsum("abcd,eb->dcea", ones, ones[:5, :, 0, 0]),
    "tiny einsum": lambda: reaxis.einsum("abcd,eb->dcea", ones[:3, :, :2, :2], ones[0, :5, :30, 0]),
    "pad": lambda: reaxis.pad(ones, 2, constant_values=7),
    "reflect": lambda: reaxis.pad(ones[:3, :3, :3], 2, "reflect", dtype="f4"),
    "roll": lambda: reaxis.roll(ones.T, 7),
    "permute": lambda: reaxis.permute(x),
    "rows": lambda: reaxis.permute(x.reshape(1200, 100, 11), (1, 0, 2)),
    "short axes": lambda: reaxis.permute(x.ravel()[: 1 << 20].reshape([2] * 20)),
    "overlap": lambda: reaxis.permute(y := x.copy(), out=y.reshape(1100, 1200)),
    "arithmetic": lambda: reaxis.permute(image, (2, 0, 1), dtype="float16", alpha=0.5),
    "rare cast": lambda: reaxis.permute(x.view(">i4"), dtype="float8_e5m2", scale=1e-9),
    "nibbles": lambda: reaxis.permute(x.view("u1"), bits=4),
    "plan": lambda: reaxis.plan(x.shape, (1, 0), x.dtype)(x),
    "rearrange": lambda: reaxis.rearrange(x, "(a b) c -> b c a", a=12),
    "list": lambda: reaxis.repeat([x, x], "n (a p) c -> c a (p n 2)", p=7, pad=True),
    "pack": lambda: reaxis.pack([y := x.copy(), x[:0]], "* c", out=y[::-1])[0],
    "unpack": lambda: reaxis.unpack(x, [[100], [-1]], "a *")[1],
    "convert": lambda: reaxis.convert(x, "ND", "FRACTAL_NZ"),
    "in place": lambda: reaxis.permute_inplace(x.copy()),
    "scene": lambda: reaxis.ascend.tiling(x.shape, (1, 0), x.dtype).run(x),
}
results = {}

def work():
    for name, call in calls.items():
        print(name, flush=True)
        results[name] = call()

threading.stack_size(64 << 10)
thread = threading.Thread(target=work)
thread.start()
thread.join()
assert all(results[name].tobytes() == call().tobytes() for name, call in calls.items())
"""


def test_a_stack_of_64_kib_is_enough():
    done = run_python(PROGRAM)
    assert done.returncode == 0, done.stdout + done.stderr

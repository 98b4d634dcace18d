from helpers import run_python

EXIT_WHILE_WORKING = """
import sys, threading, time
import numpy as np
from reaxis import files

np.save("x.npy", np.zeros((300, 300), "f4"))
started = threading.Event()

def spin(done, total):
    started.set()
    while True:
        pass

def work(name, progress):
    while True:
        files.permute("x.npy", name, force=True, memory=1 << 14, progress=progress)

class SlowExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.05)

# The exit finds one thread inside its progress function, and lasts until the threads notice it.
for number, progress in enumerate([None, None, spin]):
    threading.Thread(target=work, args=(f"{number}.npy", progress), daemon=True).start()
started.wait()
sys.modules["slow_exit"] = SlowExit()
"""

SMALL_STACK = """
import threading
import numpy as np
from reaxis import files

x = np.random.default_rng(0).random((1200, 1100), "f4")
np.save("x.npy", x)

def work():
    files.permute("x.npy", "y.npz", memory=1 << 18)
    files.convert("y.npz", "z.safetensors", "FRACTAL_NZ", tensors="x", cast="float64")
    files.convert("z.safetensors", "back.npy", "ND", cast="float32")
    print(np.array_equal(np.load("back.npy"), x.T))

threading.stack_size(64 << 10)
threading.Thread(target=work).start()
"""


def test_an_exit_while_daemon_threads_work_is_clean():
    done = run_python(EXIT_WHILE_WORKING)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_stack_of_64_kib_is_enough():
    done = run_python(SMALL_STACK)
    assert (done.returncode, done.stdout) == (0, "True\n"), done.stderr

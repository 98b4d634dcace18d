"""A random quantum circuit on a state vector, with NumPy's tensordot and with reaxis'.

python examples/contractions/state_vector.py [QUBITS]
"""

import sys
import time

import numpy as np

import reaxis

LAYERS = 4


def random_circuit(qubits, rng):
    """Each layer pairs the qubits at random, and gives each pair a random unitary."""
    for _ in range(LAYERS):
        for pair in rng.permutation(qubits)[: qubits // 2 * 2].reshape(-1, 2).tolist():
            unitary, _ = np.linalg.qr(rng.normal(size=(4, 4)) + 1j * rng.normal(size=(4, 4)))
            yield unitary.astype(np.complex64).reshape(2, 2, 2, 2), pair


def simulate(library, qubits, circuit):
    state = np.zeros((2,) * qubits, np.complex64)
    state.flat[0] = 1
    for gate, pair in circuit:
        state = np.moveaxis(library.tensordot(gate, state, ([2, 3], pair)), [0, 1], pair)
    return library.ascontiguousarray(state)


def main():
    qubits = int(sys.argv[1]) if len(sys.argv) > 1 else 22
    circuit = list(random_circuit(qubits, np.random.default_rng(0)))
    states = []
    for library in np, reaxis:
        start = time.perf_counter()
        states.append(simulate(library, qubits, circuit))
        seconds = time.perf_counter() - start
        print(f"{library.__name__}: {len(circuit)} gates on {qubits} qubits in {seconds:.2f} s")
    assert np.allclose(*states, atol=1e-5)


if __name__ == "__main__":
    main()

"""A 3-D FFT on a 2-D grid of processes: mpirun -n 4 python pencil_fft.py

Each rank holds a pencil: whole along one axis, split along the other two. A redistribution within
a row or a column of the grid turns the pencil, and brings its whole axis last for the next FFT.
"""

import numpy as np
from mpi4py import MPI

from reaxis import mpi

grid = MPI.COMM_WORLD.Create_cart(MPI.Compute_dims(MPI.COMM_WORLD.size, 2))
column = grid.Sub([True, False])
row = grid.Sub([False, True])

nx, ny, nz = 30, 25, 18
field = np.random.default_rng(0).standard_normal((nx, ny, nz))

# The global shape of each step is that of the slab which its row or column shares.
pencil = np.fft.fft(field[mpi.share(nx, column), mpi.share(ny, row)])  # [x part, y part, z]
pencil = mpi.redistribute(pencil, row, (len(pencil), ny, nz), 1, 2, axes=(2, 0, 1))
pencil = np.fft.fft(pencil)  # [z part, x part, y]
pencil = mpi.redistribute(pencil, column, (len(pencil), nx, ny), 1, 2, axes=(0, 2, 1))
pencil = np.fft.fft(pencil)  # [z part, y part, x]

expected = np.fft.fftn(field).T[mpi.share(nz, row), mpi.share(ny, column)]
np.testing.assert_allclose(pencil, expected, atol=1e-9)
print(f"process {grid.coords} of {grid.dims} holds {pencil.shape} of the spectrum")

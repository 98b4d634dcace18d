import os

import pytest
import torch

import reaxis.cuda
from fake_gpu import fake_gpu


@pytest.fixture
def emulator():
    with fake_gpu() as active:
        yield active


@pytest.fixture
def real_gpu():
    return reaxis.cuda.device_count() > 0 and torch.cuda.is_available()


@pytest.fixture
def gpu(real_gpu):
    """A GPU if there is one, and the emulator otherwise."""
    if real_gpu:
        yield
        torch.cuda.synchronize()
    elif os.environ.get("REAXIS_REQUIRE_GPU"):
        pytest.fail("reaxis or PyTorch finds no GPU")
    else:
        with fake_gpu():
            yield

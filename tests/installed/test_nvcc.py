"""The C++ headers compile in a .cu file, and know CUDA's own number types."""

import os
import shutil
import subprocess

import pytest

TOOLKIT = os.environ.get("CUDA_HOME", "/usr/local/cuda")
NVCC = shutil.which("nvcc") or shutil.which(f"{TOOLKIT}/bin/nvcc")
PROGRAM = """
#include <reaxis/reaxis.hpp>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

using namespace reaxis;
static_assert(DType::of<__half>() == kFloat16 && DType::of<__nv_bfloat16>() == kBFloat16);
static_assert(DType::of<__nv_fp8_e4m3>() == kFloat8E4M3FN);
void run(const Plan& planned, const __half* x, void* y) { planned(x, y); }
"""


@pytest.mark.skipif(NVCC is None, reason="needs the CUDA toolkit")
def test_the_headers_compile_with_nvcc(prefix, tmp_path):
    (tmp_path / "main.cu").write_text(PROGRAM)
    command = [NVCC, "-std=c++20", f"-I{prefix}/include", "-c", "main.cu"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

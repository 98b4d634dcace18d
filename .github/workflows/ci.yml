name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    # The formatter's and the linter's verdicts depend on their versions.
    container: debian:12
    timeout-minutes: 90
    steps:
      - run: apt-get update && apt-get install -y git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD" && bash .ci/run
  cuda:
    runs-on: ubuntu-latest
    container: nvidia/cuda:13.0.0-devel-ubuntu24.04
    timeout-minutes: 30
    steps:
      - run: apt-get update && apt-get install -y cmake ninja-build
      - uses: actions/checkout@v4
      # With ON, the configuration fails if the kernels cannot be built.
      - run: cmake -S . -B build -G Ninja -DREAXIS_CUDA=ON -DREAXIS_WERROR=ON && cmake --build build

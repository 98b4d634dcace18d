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

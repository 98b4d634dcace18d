"""Runs clang-tidy on every C and C++ source of the checkout, given a configured build folder."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# For the sources that the build leaves out, such as the examples.
DEFAULT_FLAGS = ["-Iinclude", "-Iinclude/reaxis-acl", "-Isrc"]


def last_commands(build: Path) -> dict[str, dict[str, str]]:
    """Return one command per source: of a kernel's, the one for the widest instruction set."""
    commands = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        # Clang does not know all of GCC's flags.
        entry["command"] = re.sub(r" -(mtls-dialect=\w+|Werror)\b", "", entry["command"])
        commands[entry["file"]] = entry
    return commands


def main() -> int:
    build = Path(sys.argv[1])
    commands = last_commands(build)
    database = build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(commands.values())))

    def passes(source: str) -> bool:
        if str(ROOT / source) in commands:
            flags = ["-p", str(database)]
        else:
            flags = ["--", "-std=c11" if source.endswith(".c") else "-std=c++20", *DEFAULT_FLAGS]
        command = ["clang-tidy", "--quiet", source, *flags]
        result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    listed = subprocess.check_output(["git", "ls-files", "*.cpp", "*.c"], cwd=ROOT, text=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, sys.argv[2:] or listed.split()))
    print(f"clang-tidy is content with {sum(results)} of {len(results)} files")
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())

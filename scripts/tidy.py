"""Runs clang-tidy on every C and C++ source of the checkout, given a configured build folder.

clang-tidy spends most of its time on the standard library's headers. So sources with the same flags
are joined into one file, as far as their private names allow.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# For the sources that the build leaves out, such as the examples.
DEFAULT_FLAGS = ("-Iinclude", "-Iinclude/reaxis-acl", "-Isrc")
# The flags that change what a source means. Clang does not know all of GCC's others.
MEANINGFUL = re.compile(r"-I|-isystem|-D|-std=|-m(?!tls-dialect)")
# clang-tidy wants at least one check, and this one costs nothing.
PARSE_ONLY = "--checks=-*,bugprone-macro-parentheses"
COMPILER_ERROR = re.compile(r"^(.+?):\d+:\d+: error: .*\[clang-diagnostic-error\]$", re.MULTILINE)

Flags = tuple[str, ...]


def flags_by_source(build: Path) -> dict[str, Flags]:
    """Return each source's flags: of a kernel's, those for the widest instruction set."""
    found = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        found[os.path.relpath(entry["file"], ROOT)] = tuple(filter(MEANINGFUL.match, words))
    return found


def complaints(sources: list[str], flags: Flags, *options: str) -> str:
    """Run clang-tidy on the sources as one file, and return its report if it fails."""
    texts = {name: (ROOT / name).read_text().removesuffix("\n").split("\n") for name in sources}
    places = [f"{name}:{n + 1}" for name, lines in texts.items() for n in range(len(lines))]
    # Joined, not included: some checks look only at the main file.
    with tempfile.NamedTemporaryFile("w", suffix=Path(sources[0]).suffix) as joined:
        joined.writelines(f"{line}\n" for lines in texts.values() for line in lines)
        joined.flush()
        folders = sorted({f"-iquote{Path(name).parent}" for name in sources})
        command = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", *options, joined.name]
        command += ["--", "-ferror-limit=0", *flags, *folders]
        result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if result.returncode == 0:
        return ""
    report = result.stdout or result.stderr or f"clang-tidy ended with {result.returncode}"
    return re.sub(rf"{re.escape(joined.name)}:(\d+)", lambda at: places[int(at[1]) - 1], report)


def batches(sources: list[str], flags: Flags) -> list[list[str]]:
    """Split the sources into batches that compile when joined."""
    if len(sources) == 1:
        return [sources]
    clashing = set(COMPILER_ERROR.findall(complaints(sources, flags, PARSE_ONLY)))
    if not clashing:
        return [sources]
    kept = [name for name in sources if name not in clashing]
    if len(kept) in (0, len(sources)):
        kept = sources[: len(sources) // 2]
    return batches(kept, flags) + batches([name for name in sources if name not in kept], flags)


def count_passing(sources: list[str], flags: Flags) -> int:
    passing = 0
    for batch in batches(sources, flags):
        if report := complaints(batch, flags):
            print(report, flush=True)
        else:
            passing += len(batch)
    return passing


def main() -> int:
    known = flags_by_source(Path(sys.argv[1]))
    listed = subprocess.check_output(["git", "ls-files", "*.cpp", "*.c"], cwd=ROOT, text=True)
    sources = sys.argv[2:] or listed.split()
    groups = defaultdict(list)
    for name in sources:
        standard = "-std=c11" if name.endswith(".c") else "-std=c++20"
        groups[known.get(name, (standard, *DEFAULT_FLAGS))].append(name)

    largest_first = sorted(groups, key=lambda flags: -len(groups[flags]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passing = sum(pool.map(lambda flags: count_passing(groups[flags], flags), largest_first))
    if passing < len(sources):
        return 1
    print(f"clang-tidy is content with {passing} files")
    return 0


if __name__ == "__main__":
    sys.exit(main())

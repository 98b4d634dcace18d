"""Programs written against version 0.1 build unchanged, and give the same bytes."""

import subprocess
from pathlib import Path

PROJECT = Path(__file__).with_name("release-0.1")


def test_programs_of_the_release(prefix, tmp_path):
    configure = ["cmake", "-S", PROJECT, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}"]
    subprocess.run(configure, check=True)
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    for program in ("in_c", "in_cpp"):
        printed = subprocess.check_output([tmp_path / program], text=True)
        assert printed == (PROJECT / f"{program}.txt").read_text()

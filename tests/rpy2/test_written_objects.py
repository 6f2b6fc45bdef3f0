import subprocess
import sys

PROGRAM = """
import resource, sys
from pathlib import Path
from schilda import InputError
from schilda.io.r_objects import write_object
from schilda.io.r.session import call_r

path = Path(sys.argv[1])
for length in (3_000, 100_000):
    values = call_r("sqrt", call_r("seq_len", length))
    write_object(values, path)
    old, before = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in (0, len(old) // 2, len(old) - 1):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
        try:
            write_object(values, path)
        except InputError as error:
            print(path.read_bytes() == old, error)
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
"""


def test_a_file_that_r_cut_short_does_not_replace_the_old_one(tmp_path):
    path = tmp_path / "cells.rds"
    # With -B, since Python would keep a .pyc that the limit has cut short.
    printed = subprocess.check_output([sys.executable, "-B", "-c", PROGRAM, path], text=True)
    assert printed.count(f"True Could not write {path}: File too large.") == 6
    assert list(tmp_path.iterdir()) == [path]

import errno
import os
import subprocess
import sys
import time

import numba

from schilda.stats.compiled import in_parallel, kernel

SCRIPT = """
from schilda.stats.compiled import kernel

@kernel
def double(number):
    return 2 * number

print(double(21), len(double.stats.cache_hits))
"""


def run_kernel(folder, home):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"HOME": str(home), "XDG_CACHE_HOME": str(home)}
    return subprocess.check_output([sys.executable, folder / "script.py"], env=environment, text=True).split()


def test_a_read_only_installation_works_and_caches_where_it_can(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    # A file in a folder's place stops even root from writing there.
    (tmp_path / "__pycache__").touch()
    assert run_kernel(tmp_path, home=tmp_path / "__pycache__") == ["42", "0"]
    assert [run_kernel(tmp_path, home=tmp_path / "home") for _ in range(2)] == [["42", "0"], ["42", "1"]]


def test_an_emptied_cache_is_mended_and_a_full_disk_is_borne(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def hits():
        compiled = kernel(triple)
        assert compiled(2) == 6
        return len(compiled.stats.cache_hits)

    def full(*_):
        raise OSError(errno.ENOSPC, "Full")

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", full)
        assert hits() == 0
    assert [hits(), hits()] == [0, 1]
    next(tmp_path.rglob("*.nbi")).write_bytes(b"")
    assert [hits(), hits()] == [0, 1]


def triple(number):
    return 3 * number


def test_outcomes_keep_the_order_of_the_steps():
    assert list(in_parallel(lambda pause: time.sleep(pause) or pause, [0.02, 0, 0.01])) == [0.02, 0, 0.01]

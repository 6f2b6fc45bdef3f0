"""Writing where there are signals, links, pipes and modes. test_files.py also runs on Windows."""

import errno
import fcntl
import os
import signal
import subprocess
import sys

import pytest

from schilda import InputError
from schilda.files import check_writable, replacing, scratch_folder
from tests.python.support.textbook import contents
from tests.python.test_files import write

STOPPED = """
import os, signal, sys
from schilda.files import replacing

path, number, point = sys.argv[1:]
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGTERM, signal.SIG_DFL)
def stop(*_):
    signal.raise_signal(int(number))
if point == "sync":
    os.fsync = stop
with replacing(path) as draft:
    draft.write_text("ne")
    if point == "write":
        stop()
"""


@pytest.fixture
def old(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    return tmp_path / "out.csv"


def test_the_new_file_appears_at_the_end_with_the_old_permissions(old):
    old.chmod(0o640)
    with replacing(old) as draft:
        draft.write_text("new")
        assert old.read_text() == "old"
    assert (contents(old.parent), old.stat().st_mode & 0o777) == ({old: b"new"}, 0o640)


def test_a_link_is_written_through_under_the_name_given(old):
    link = old.with_name("latest.csv.gz")
    link.symlink_to(old)
    with replacing(link) as draft:
        draft.write_text(draft.name)
    assert link.is_symlink()
    assert old.read_text() == "latest.csv.gz"


@pytest.mark.parametrize(
    ("number", "point", "leftovers"),
    [(signal.SIGKILL, "write", 1), (signal.SIGTERM, "sync", 1), (signal.SIGINT, "sync", 0)],
)
def test_a_stopped_write_keeps_the_old_file_and_the_next_tidies_up(old, number, point, leftovers):
    command = [sys.executable, "-c", STOPPED, old, str(number.value), point]
    assert subprocess.run(command, capture_output=True).returncode == -number
    assert (old.read_text(), len(list(old.parent.iterdir()))) == ("old", 1 + leftovers)
    write(old)
    assert (old.read_text(), list(old.parent.iterdir())) == ("new", [old])


def test_two_writers_of_one_file_leave_each_other_alone_and_the_last_wins(old):
    with old.open() as reader, replacing(old) as slow:
        slow.write_text("slow")
        write(old, "quick")
        assert (old.read_text(), reader.read()) == ("quick", "old")
    assert contents(old.parent) == {old: b"slow"}


def test_only_scratch_folders_that_nobody_can_want_are_removed(tmp_path):
    with scratch_folder(tmp_path) as folder:
        ours = folder.name
    elsewhere = ".schilda-" + "".join("1" if digit == "0" else "0" for digit in ours.split("-")[1])
    for name in (".schilda-batch", f"{elsewhere}-recent", f"{elsewhere}-forgotten"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "draft").touch()
    for name in (".schilda-batch", f"{elsewhere}-forgotten"):
        os.utime(tmp_path / name, (0, 0))
    (tmp_path / ours).mkdir()  # As it is just before its owner locks it.
    (tmp_path / f"{ours}link").symlink_to(tmp_path / ".schilda-batch")
    write(tmp_path / "out")
    kept = {".schilda-batch", f"{elsewhere}-recent", ours, f"{ours}link", "out"}
    assert {path.name for path in tmp_path.iterdir()} == kept
    assert (tmp_path / ".schilda-batch" / "draft").exists()


def test_the_data_are_synced_before_the_rename_and_the_folder_after(old, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append((os.fstat(file).st_ino, old.read_text())))
    write(old)
    assert synced == [(old.stat().st_ino, "old"), (old.parent.stat().st_ino, "new")]


@pytest.mark.parametrize("act", [check_writable, write])
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("no/out.csv", "folder does not exist"),
        ("out.csv/out.csv", os.strerror(errno.ENOTDIR)),
        ("long" * 99, os.strerror(errno.ENAMETOOLONG)),
        ("loop", os.strerror(errno.ELOOP)),
        ("pipe", "not an ordinary file"),
        ("", "it is a folder"),
        ("out.csv", "read-only"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_destination_is_named_and_left_alone(old, monkeypatch, act, name, cause):
    os.mkfifo(old.with_name("pipe"))
    old.with_name("loop").symlink_to("loop")
    monkeypatch.setattr(os, "access", lambda *_: False)  # No mode stops root.
    with pytest.raises(InputError, match=cause) as raised:
        act(old.parent / name)
    assert str(old.parent / name) in str(raised.value)
    assert (old.read_text(), old.with_name("pipe").is_fifo()) == ("old", True)


def test_a_file_system_without_locks_is_written_to(old, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "")

    monkeypatch.setattr(fcntl, "flock", refuse)
    with replacing(old) as slow:
        slow.write_text("slow")
        write(old)
    assert old.read_text() == "slow"

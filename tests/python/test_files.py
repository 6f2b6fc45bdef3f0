import errno
import logging
import os
import threading
from pathlib import Path

import pytest

from schilda import InputError
from schilda.files import locked, replacing


@pytest.fixture
def old(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    return tmp_path / "out.csv"


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "Full"), InputError)],
)
def test_a_failed_write_leaves_only_the_old_file(old, fault, raised):
    with pytest.raises(raised), replacing(old) as draft:
        draft.write_text("ne")
        raise fault
    assert (list(old.parent.iterdir()), old.read_text()) == ([old], "old")


def write(path, text="new"):
    with replacing(path) as draft:
        draft.write_text(text)


@pytest.mark.parametrize("step", [(os, "fsync"), (Path, "replace")])
def test_a_late_fault_is_named(old, monkeypatch, step):
    def fail(*_):
        raise OSError(errno.EDQUOT, "")

    monkeypatch.setattr(*step, fail)
    with pytest.raises(InputError, match=f"out.csv: {os.strerror(errno.EDQUOT)}"):
        write(old)
    assert (list(old.parent.iterdir()), old.read_text()) == ([old], "old")


def test_a_fault_that_is_not_the_systems_is_not_put_down_to_the_disk(old):
    with pytest.raises(ZeroDivisionError), replacing(old):
        raise ZeroDivisionError


def test_a_tilde_is_the_home_folder(old, monkeypatch):
    monkeypatch.setenv("HOME", str(old.parent))
    monkeypatch.setenv("USERPROFILE", str(old.parent))
    write("~/out.csv")
    assert old.read_text() == "new"


def test_a_second_job_says_that_it_waits_and_then_has_its_turn(tmp_path, caplog, monkeypatch):
    blocked, turns = threading.Event(), []

    def second():
        with locked(tmp_path):
            turns.append("second")
        blocked.set()

    monkeypatch.setattr(logging.getLogger("schilda.files"), "filters", [lambda _: blocked.set() or True])
    caplog.set_level(logging.INFO, "schilda")
    thread = threading.Thread(target=second, daemon=True)
    with locked(tmp_path), locked(tmp_path):
        thread.start()
        blocked.wait(600)
        turns.append("first")
    thread.join()
    assert turns == ["first", "second"]
    assert "Waiting for another job" in caplog.text

"""Where files go, and atomic writes: a reader sees the old file or the new one, never a part."""

import errno
import logging
import os
import platform
import re
import shutil
import stat
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from schilda.errors import InputError, SchildaError

logger = logging.getLogger(__name__)

# A folder's lock may not reach other machines, so a scratch folder's name says whose it is.
_MACHINE = f"{zlib.crc32(platform.node().encode()):08x}"
_SCRATCH = re.compile(r"\.schilda-([0-9a-f]{8})-\w+")
_HOUR, _WEEK = 3600, 7 * 24 * 3600
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_ADVICE = {
    errno.ENOENT: "Its folder does not exist: make it, or choose another path.",
    errno.EACCES: "If it is open in Excel or another program, close it. Otherwise choose another path.",
    **dict.fromkeys(_NO_ROOM, "Make room, or choose a path on another disk."),
}
LOCK_FILE = ".schilda.lock"


def cache_home() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "schilda"
    return Path(os.environ.get("SCHILDA_CACHE") or usual).expanduser()


def real_path(path: str | Path) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))


@contextmanager
def replacing(path: str | Path, *, sweep: bool = True) -> Iterator[Path]:
    """Yield a scratch path of the same name, which becomes `path` if the block succeeds."""
    target = real_path(path)
    with writing(path):
        _check_replaceable(target)
        with scratch_folder(target.parent, sweep=sweep) as folder:
            draft = folder / Path(path).name
            yield draft
            seal(draft, like=target)
            draft.replace(target)
        sync_folder(target.parent)


def check_writable(path: str | Path) -> None:
    """Raise now what `replacing` would raise after the work. Only a real write meets quotas and mounts."""
    target = real_path(path)
    with writing(path):
        _check_replaceable(target)
        with scratch_folder(target.parent) as folder:
            (folder / target.name).write_bytes(b"\n")


@contextmanager
def writing(path: str | Path) -> Iterator[None]:
    """Name `path` and the system's cause, however a library has wrapped it."""
    try:
        yield
    except Exception as error:
        fault = _system_fault(error)
        # A copy reads as it writes, and its reader takes a full disk for a damaged input.
        if fault is None or (isinstance(error, SchildaError) and fault.errno not in _NO_ROOM):
            raise
        cause = os.strerror(fault.errno) if fault.errno else fault
        advice = _ADVICE.get(fault.errno or 0, "Choose another path, or make this one writable.")
        raise InputError(
            f"Could not write {path}: {cause}. Any earlier file is unchanged. {advice}"
        ) from error


def seal(draft: Path, like: Path) -> None:
    """Put a draft on the disk, with the owner, permissions and access lists of `like`, if that exists."""
    with draft.open("r+b") as written:
        # Only root gives files away, and some file systems keep none of these.
        with suppress(OSError, AttributeError):
            os.chown(draft, -1, like.stat().st_gid)
            os.chown(draft, like.stat().st_uid, -1)
        with suppress(OSError):
            shutil.copystat(like, draft)
            os.utime(draft)
        os.fsync(written.fileno())


def sync_folder(folder: Path) -> None:
    """Make renames outlast a power cut, on file systems that can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def scratch_folder(parent: str | Path | None = None, *, sweep: bool = True) -> Iterator[Path]:
    """A private folder, by default in TMPDIR. If the process is killed, the next sweep of `parent` removes it."""
    parent = Path(parent or tempfile.gettempdir())
    if sweep:
        remove_leftovers(parent)
    scratch = tempfile.TemporaryDirectory(
        dir=parent, prefix=f".schilda-{_MACHINE}-", ignore_cleanup_errors=True
    )
    with scratch as folder, locked(Path(folder), quiet=True):
        yield Path(folder)


def is_scratch(path: Path) -> bool:
    """A scratch folder or a lock, which are no part of the folder that they are in."""
    return path.name == LOCK_FILE or bool(_SCRATCH.fullmatch(path.name))


def remove_leftovers(parent: Path) -> None:
    """The system frees a killed process's locks, so a scratch folder that can be locked has no owner."""
    for folder in filter(is_scratch, parent.glob(".schilda-*")):
        with suppress(OSError):
            age = time.time() - folder.stat().st_mtime
            # An empty one may be just about to be locked.
            is_used = any(path.name != LOCK_FILE for path in folder.iterdir())
            is_abandoned = _MACHINE in folder.name and (is_used or age > _HOUR)
            if (is_abandoned or age > _WEEK) and not folder.is_symlink():
                with FileLock(folder / LOCK_FILE, blocking=False):
                    pass  # Windows cannot remove a file that is held.
                shutil.rmtree(folder)


@contextmanager
def locked(folder: Path, *, quiet: bool = False) -> Iterator[None]:
    """Jobs take turns at `folder`. Blocks may nest. Where files cannot be locked, the work goes on without."""
    lock = FileLock(real_path(folder) / LOCK_FILE, is_singleton=True)
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):
            try:
                stack.enter_context(lock.acquire(blocking=False))
            except Timeout:
                if not quiet:
                    logger.info("Waiting for another job that writes to %s.", folder)
                stack.enter_context(lock)
        yield


def _check_replaceable(target: Path) -> None:
    """A rename asks only the folder, and would go over a protected file, a pipe or a device."""
    with suppress(FileNotFoundError):
        mode = target.stat().st_mode
        if not stat.S_ISREG(mode):
            raise OSError("it is a folder" if stat.S_ISDIR(mode) else "it is not an ordinary file")
        if not os.access(target, os.W_OK):
            raise OSError("it is read-only")
        target.open("r+b").close()  # On Windows, a file that Excel has open cannot be replaced.


def _system_fault(error: BaseException | None) -> OSError | None:
    while error is not None:
        # HDF5 gives the number only in its text.
        if isinstance(error, OSError | RuntimeError) and (found := re.search(r"errno = (\d+)", str(error))):
            return OSError(int(found[1]), "")
        if isinstance(error, OSError):
            return error
        error = error.__cause__ or error.__context__
    return None

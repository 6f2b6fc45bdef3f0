"""Replies on disk, one file each, so that runs can share a folder and be killed at any moment."""

import json
import logging
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from schilda.errors import InputError, check_version
from schilda.files import cache_home, remove_leftovers, replacing
from schilda.llm.responses import Reply
from schilda.llm.settings import LLM

logger = logging.getLogger(__name__)

FORMAT = 1
_REPLY = TypeAdapter(Reply)


def cache_folder(llm: LLM) -> Path | None:
    if llm.cache is False:
        return None
    return cache_home() if llm.cache is True else Path(llm.cache).expanduser()


class JsonFolder:
    """A folder of JSON entries. One that is damaged counts as absent."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._is_cleaned = False

    def get(self, name: str) -> dict[str, Any] | None:
        path = self.folder / f"{name}.json"
        try:
            entry = json.loads(path.read_bytes())
        except (OSError, ValueError):
            return None
        version = entry.pop("format", None) if isinstance(entry, dict) else None
        if isinstance(version, int) and version > FORMAT:
            # Asking again would pay twice, and write over the newer release's reply.
            check_version(path, version, FORMAT, otherwise="set SCHILDA_CACHE to another folder")
        return entry if version == FORMAT else None

    def put(self, name: str, entry: dict[str, Any]) -> None:
        with suppress(OSError):  # The write below says what is wrong.
            self.folder.mkdir(parents=True, exist_ok=True)
            if not self._is_cleaned:  # Once, since listing a large cache takes longer than a write.
                self._is_cleaned = True
                remove_leftovers(self.folder)
        with replacing(self.folder / f"{name}.json", sweep=False) as draft:
            draft.write_text(json.dumps({"format": FORMAT, **entry}) + "\n", encoding="utf-8")

    def remove(self, name: str) -> None:
        with suppress(OSError):
            (self.folder / f"{name}.json").unlink()


class ReplyCache:
    def __init__(self, folder: Path | None) -> None:
        self._entries = JsonFolder(folder / "replies") if folder else None
        self._has_warned = False

    def get(self, key: str) -> Reply | None:
        try:
            return _REPLY.validate_python(self._entries.get(key)) if self._entries else None
        except ValidationError:
            return None

    def put(self, key: str, reply: Reply) -> None:
        try:
            if self._entries:
                self._entries.put(key, asdict(reply))
        except InputError as error:
            # The reply is paid for, so the run goes on.
            if not self._has_warned:
                logger.warning("Replies are not cached, so another run will ask again. %s", error)
            self._has_warned = True

    def remove(self, key: str) -> None:
        if self._entries:
            self._entries.remove(key)

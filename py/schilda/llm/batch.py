"""Requests and replies as files in OpenAI's Batch format, in place of a network."""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from schilda.errors import InputError, arg
from schilda.files import check_writable, replacing
from schilda.llm.cache import JsonFolder, cache_folder
from schilda.llm.request_bodies import Refused
from schilda.llm.responses import Response
from schilda.llm.settings import LLM

logger = logging.getLogger(__name__)

# The prompt's key and the number of the sending, then the parameters given up.
_CUSTOM_ID = re.compile(r"([0-9a-f]{40}-\d+)-(\d+)")


class Batch:
    """Each run plays the whole exchange again, up to the first requests that have no reply.

    So every line read, good or bad, stays in a journal until the job is finished.
    """

    def __init__(self, llm: LLM) -> None:
        self._llm = llm
        self._requests = None if llm.requests is None else Path(llm.requests).expanduser()
        files = [Path(file).expanduser() for file in llm.reply_files]
        folder = cache_folder(llm)
        self._journal = JsonFolder(
            folder / "batch" if folder else (self._requests or files[0]).parent / ".schilda-batch"
        )
        self._given: dict[str, dict[str, Any]] = {}
        self._used: set[str] = set()
        self.asked: set[str] = set()
        self.pending: dict[str, dict[str, Any]] = {}
        self._refuse_to_overwrite()
        if self._requests and not llm.dry_run:
            check_writable(self._requests)
        for file in files:
            for name, entry in _read_replies(file):
                self._take(name, entry)

    def replies_used(self, keys: set[str]) -> int:
        return sum(_key_of(name) in keys for name in self._used)

    def withdraw(self, keys: set[str]) -> None:
        """Drop the pending requests of a model that has stopped."""
        self.pending = {name: line for name, line in self.pending.items() if _key_of(name) not in keys}

    def has_reply(self, key: str) -> bool:
        return (self._entry(f"{key}-1") or {}).get("status") == 200

    async def send(self, name: str, body: dict[str, Any], refused: Refused) -> Response | None:
        if entry := self._entry(name):
            self._used.add(name)
            return Response(entry["status"], entry["body"], Refused(entry["refused"]))
        custom_id = f"{name}-{refused.value}"
        self.pending[name] = {
            "custom_id": custom_id,
            "method": "POST",
            "url": "/v1/chat/completions",
            "body": body,
        }
        return None

    def write_pending(self) -> str:
        """Write the pending requests, and say what to do with them."""
        if unmatched := sum(_key_of(name) not in self.asked for name in self._given):
            logger.warning(
                "%d of the replies match no request so far. Are the input, options and cache those of the "
                "run that wrote the requests?",
                unmatched,
            )
        count = f"{len(self.pending)} request{'' if len(self.pending) == 1 else 's'}"
        if self._requests is None:
            return (
                f"There is no reply yet to {count}. Run again with a file to write to, given as "
                f"{arg.requests}."
            )
        self._write([json.dumps(line) + "\n" for line in self.pending.values()])
        return (
            f"Wrote {count} to {self._requests}. Have that file answered as a batch, then run again with the "
            f"same input and options and the file of replies, given as {arg.replies}."
        )

    def finish(self) -> None:
        if self.pending:
            return
        self._write([])
        # Accepted replies are in the cache by now. Failures must not outlive the job.
        for name in self._used:
            self._journal.remove(name)
        with suppress(OSError):
            self._journal.folder.rmdir()

    def _entry(self, name: str) -> dict[str, Any] | None:
        entry = self._given.get(name) or self._journal.get(name)
        return entry if entry and entry.keys() == {"status", "body", "refused"} else None

    def _take(self, name: str, entry: dict[str, Any]) -> None:
        earlier = self._entry(name)
        if earlier and earlier["status"] == 200 and entry["status"] != 200:
            return
        self._given[name] = entry
        if entry != earlier and not self._llm.dry_run:
            self._journal.put(name, entry)

    def _write(self, lines: list[str]) -> None:
        if self._requests:
            with replacing(self._requests) as draft:
                draft.write_text("".join(lines), encoding="utf-8")

    def _refuse_to_overwrite(self) -> None:
        if self._requests is None or not self._requests.exists():
            return
        if not all(_is_request(line) for line in _lines(self._requests)):
            raise InputError(
                f"{self._requests} holds something other than requests, and would be overwritten. "
                "Give requests another path."
            )


def shared_batches(llms: Sequence[LLM]) -> list[Batch | None]:
    """Each model's batch, or None. Those that name one file of requests share one, which reads all their replies."""
    paths = [llm.requests and Path(llm.requests).expanduser().resolve() for llm in llms]
    batches = {}
    for llm, path in zip(llms, paths, strict=True):
        if llm.uses_batch_files and path not in batches:
            files = [
                file
                for other, same in zip(llms, paths, strict=True)
                if same == path
                for file in other.reply_files
            ]
            batches[path] = Batch(replace(llm, replies=list(dict.fromkeys(files))))
    return [batches[path] if llm.uses_batch_files else None for llm, path in zip(llms, paths, strict=True)]


def _key_of(name: str) -> str:
    return name.partition("-")[0]


def _is_request(line: Any) -> bool:
    return isinstance(line, dict) and "custom_id" in line and "url" in line


def _lines(file: Path) -> Iterator[Any]:
    """Each line's JSON, or None for a line that is not JSON."""
    try:
        lines = file.read_bytes().splitlines()
    except OSError as error:
        raise InputError(f"Could not read {file}: {error.strerror}. Check the path.") from None
    for line in filter(bytes.strip, lines):
        try:
            yield json.loads(line)
        except (ValueError, RecursionError):
            yield None


def _read_replies(file: Path) -> list[tuple[str, dict[str, Any]]]:
    lines = list(_lines(file))
    replies = [reply for line in lines if (reply := _reply_in(line))]
    if lines and not replies:
        raise InputError(
            f"{file} holds no replies to schilda's requests. Give the batch's output: one JSON object a line, "
            "with the request's custom_id and a response or an error."
        )
    if len(replies) < len(lines):
        logger.warning("Skipped %d lines of %s that are not replies.", len(lines) - len(replies), file)
    return replies


def _reply_in(line: Any) -> tuple[str, dict[str, Any]] | None:
    if not isinstance(line, dict) or not (named := _CUSTOM_ID.fullmatch(str(line.get("custom_id")))):
        return None
    response = line.get("response")
    if isinstance(response, dict) and response.get("body"):
        status, body = response.get("status_code", 200), response["body"]
    elif line.get("error") or isinstance(response, dict):
        # An expired or cancelled request has no status of its own, and is worth sending again.
        status, body = 503, {"error": line.get("error")}
    else:
        return None
    if not isinstance(status, int):
        return None
    return named[1], {"status": status, "body": json.dumps(body), "refused": int(named[2])}

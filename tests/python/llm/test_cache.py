import os
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from schilda import InputError
from schilda.files import scratch_folder
from schilda.llm.cache import ReplyCache
from schilda.llm.prompts import Prompt
from schilda.llm.responses import Reply
from schilda.llm.settings import LLM
from tests.python.llm.test_client import GOOD, TASK, asked, causes, client_of, run, shouted, words
from tests.python.support import scripted_server as scripted
from tests.python.support.scripted_server import ScriptedServer, editing, in_turn

HERE = Path(__file__).parents[1]
PROGRAM = """
import sys
from tests.python.llm.test_client import *
client = Client(LLM("scripted", base_url=sys.argv[1], concurrency=int(sys.argv[2])))
assert client.ask(TASK, words(40)) == shouted(40)
"""


def start(server, concurrency):
    return subprocess.Popen(
        [sys.executable, "-c", PROGRAM, server.url, str(concurrency)], cwd=HERE.parents[1]
    )


def entries():
    return sorted(Path(os.environ["SCHILDA_CACHE"]).glob("replies/*.json"))


@pytest.mark.parametrize("first", [GOOD, scripted.CHAT, scripted.EMPTY, editing(lambda some: some[1:], GOOD)])
def test_a_rerun_is_free_however_the_answers_were_reached(first):
    with ScriptedServer(in_turn(first, GOOD)) as server:
        client_of(server).ask(TASK, words(8))
        sent = len(server.bodies)
        again = client_of(server)
        assert again.ask(TASK, words(8)) == shouted(8)
    assert len(server.bodies) == again.record()["cache_hits"] == sent
    assert again.record()["input_tokens"] == 0


@pytest.mark.parametrize("fault", [scripted.CHAT, scripted.TRUNCATED, scripted.BAD_KEY, scripted.HTML])
def test_nothing_that_failed_is_cached(fault):
    assert len(causes(run(fault, retries=0)[0])) == 4
    assert not entries()


def test_an_item_that_failed_beside_good_ones_is_asked_again_by_the_next_run():
    with ScriptedServer(editing(lambda some: [a for a in some if a["id"] != "c1"], GOOD)) as server:
        assert len(causes(client_of(server).ask(TASK, words(4)))) == 1
        server.script, server.bodies = GOOD, []
        assert client_of(server).ask(TASK, words(4)) == shouted(4)
    assert asked(server) == [["c1"]]


def test_cached_answers_are_checked_again():
    with ScriptedServer(GOOD) as server:
        client_of(server).ask(TASK, words(4))
        stricter = replace(TASK, check=lambda item, answer: "No." if item == "c2" else None)
        assert isinstance(client_of(server).ask(stricter, words(4))["c2"].cause, str)
    assert asked(server)[1:] == [["c2"], ["c2"]]


def test_the_key_covers_endpoint_model_temperature_and_prompt():
    llm, prompt = LLM("ollama/a"), Prompt("system", "user", {}, 1)
    others = [LLM("ollama/b"), LLM("vllm/a"), replace(llm, temperature=0)]
    keys = [prompt.key(other) for other in (llm, *others)]
    keys += [replace(prompt, **{part: "other"}).key(llm) for part in ("system", "user")]
    assert len(set(keys)) == 6
    assert prompt.key(replace(llm, concurrency=1, max_requests=5)) == keys[0]


@pytest.mark.parametrize("damage", [b"", b'{"format": 1, "te', b"\xff", b'{"format": 1, "text": 3}'])
def test_a_damaged_entry_is_asked_again(damage):
    with ScriptedServer(GOOD) as server:
        client_of(server).ask(TASK, words(4))
        entries()[0].write_bytes(damage)
        assert client_of(server).ask(TASK, words(4)) == shouted(4)
    assert asked(server) == [list(words(4))] * 2


def test_a_newer_entry_is_neither_paid_for_again_nor_replaced():
    with ScriptedServer(GOOD) as server:
        client_of(server).ask(TASK, words(4))
        entries()[0].write_text('{"format": 2}')
        with pytest.raises(InputError, match=r"format 2.*Upgrade schilda"):
            client_of(server).ask(TASK, words(4))
    assert (len(server.bodies), entries()[0].read_text()) == (1, '{"format": 2}')


def test_a_killed_runs_draft_is_removed(tmp_path):
    with scratch_folder(tmp_path) as folder:
        (folder / "draft").touch()
        shutil.copytree(folder, tmp_path / "replies" / folder.name)
    ReplyCache(tmp_path).put("key", Reply("text"))
    assert [path.name for path in (tmp_path / "replies").iterdir()] == ["key.json"]


def test_the_cache_can_be_moved_or_left_off(tmp_path):
    run(GOOD, cache=False)
    run(GOOD, cache=tmp_path)
    assert (len(entries()), len(list(tmp_path.glob("replies/*")))) == (0, 1)


def test_a_cache_that_cannot_be_written_costs_one_warning(tmp_path, caplog):
    (tmp_path / "file").touch()
    assert run(GOOD, 12, cache=tmp_path / "file")[0] == shouted(12)
    assert caplog.text.count("not cached") == 1


def test_a_killed_run_resumes():
    reached = threading.Event()

    def hang(body):
        reached.set()
        return scripted.HANG

    with ScriptedServer(in_turn(GOOD, GOOD, GOOD, hang, GOOD)) as server:
        with start(server, 1) as process:
            was_reached = reached.wait(scripted.PATIENCE)
            process.kill()
        assert was_reached
        assert client_of(server).ask(TASK, words(40)) == shouted(40)
    assert len(server.bodies) == 3 + 1 + 7


def test_two_runs_write_the_same_entries_at_once():
    together = threading.Barrier(20, timeout=scripted.PATIENCE)

    def script(body):
        together.wait()
        return GOOD(body)

    with ScriptedServer(script) as server:
        with start(server, 10) as one, start(server, 10) as other:
            assert (one.wait(), other.wait()) == (0, 0)
        assert client_of(server, max_requests=0).ask(TASK, words(40)) == shouted(40)
    assert len(entries()) == 10


def test_a_cache_of_format_1_is_read(tmp_path):
    cache = ReplyCache(shutil.copytree(HERE / "formats" / "cache-1", tmp_path / "cache"))
    key = Prompt("Name the cell.", "CD79A, MS4A1", {}, 10).key(LLM("ollama/tiny"))
    assert cache.get(key) == Reply('{"answers": [{"id": "c1", "name": "B cell"}]}', None, 12, 16)

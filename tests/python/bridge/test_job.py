import json
import logging
import os
import signal
import threading
import time

from schilda import progress
from schilda.bridge import Job, calls


def start(name, *args, **options):
    return Job(
        json.dumps({"$r": "call", "name": name, "args": args, "options": options}),
        json.dumps(dict(os.environ)),
    )


def events(job):
    seen = []
    while not seen or seen[-1]["kind"] not in ("value", "error"):
        seen.append(json.loads(job.next_event()))
    job.cancel()
    return [event for event in seen if event["kind"] != "wait"]


def test_notes_come_before_the_value_and_logging_is_left_as_it_was():
    logger = logging.getLogger("schilda")
    before = logger.level, logger.propagate, list(logger.handlers)
    seen = events(start("annotate", {"a": ["MS4A1", "CD79A", "CD79B", "CD19"]}))
    assert "message" in [event["kind"] for event in seen]
    assert seen[-1]["value"]["$r"] == "result"
    assert (logger.level, logger.propagate, logger.handlers) == before


def test_a_fault_keeps_its_traceback_out_of_the_message(monkeypatch):
    monkeypatch.setitem(calls.FOR_R, "divide", lambda: 1 / 0)
    (error,) = events(start("divide"))
    assert error["classes"] == ["InternalError"]
    assert "Traceback" in error["traceback"]
    assert "Traceback" not in error["text"]


def test_cancelling_stops_work_that_would_never_end(monkeypatch):
    started = threading.Event()

    def endless():
        started.set()
        while True:
            progress.report("Working", 0, 1)
            time.sleep(0.01)

    monkeypatch.setitem(calls.FOR_R, "endless", endless)
    monkeypatch.setitem(calls.FOR_R, "one", lambda: 1)
    job = start("endless")
    started.wait()
    job.cancel()
    assert events(start("one")) == [{"kind": "value", "value": 1}]


def test_ctrl_c_is_left_to_r_only_while_a_job_is_open(monkeypatch):
    monkeypatch.setitem(calls.FOR_R, "one", lambda: 1)
    heard = []
    before = signal.signal(signal.SIGINT, lambda *_: heard.append("Python"))
    try:
        job = start("one")
        signal.raise_signal(signal.SIGINT)
        events(job)
        assert heard == []
        signal.raise_signal(signal.SIGINT)
        assert heard == ["Python"]
    finally:
        signal.signal(signal.SIGINT, before)

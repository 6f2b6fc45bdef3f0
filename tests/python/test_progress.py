import itertools

import pytest

import schilda
from schilda import progress
from tests.python.support.link_samples import planted


def test_a_pulse_repeats_the_latest_report_once_it_is_stale(monkeypatch):
    heard, now = [], 100.0
    monkeypatch.setattr(progress, "monotonic", lambda: now)
    progress.pulse()
    with progress.listening(lambda *report: heard.append((now, *report))):
        progress.pulse()
        progress.report("Working", 1, 3)
        for _ in range(5):
            now += 0.25
            progress.pulse()
    assert heard == [(time, "Working", 1, 3) for time in (100, 100.5, 101)]


def test_a_listener_can_stop_training_within_one_relation(monkeypatch):
    monkeypatch.setattr(progress, "monotonic", itertools.count().__next__)
    heard = []

    def interrupt(*report):
        heard.append(report)
        if len(heard) == 3:
            raise KeyboardInterrupt

    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        schilda.train_link_model(planted(), relations="REGULATES")
    assert heard == [("Fitting relations", 0, 1)] * 3

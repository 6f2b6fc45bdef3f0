"""Screen, extract, hold each record against its abstract, and read its direction a second time."""

import hashlib
import json
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from schilda.errors import RequestsFailed
from schilda.graph.knowledge import Graph
from schilda.literature.extraction import questions
from schilda.literature.extraction.abstracts import Abstract
from schilda.literature.extraction.cell_types import CellTypes
from schilda.literature.extraction.questions import ACTIONS, DIRECTIONS, KINDS, Finding, Rereading
from schilda.literature.extraction.result import RECORD_COLUMNS, REJECT_COLUMNS, Extraction, table_of
from schilda.literature.extraction.spellings import merged_names, spelling_key
from schilda.literature.regulators import QueriedType
from schilda.llm.client import Answer, Client, Task
from schilda.llm.settings import LLM
from schilda.version import __version__

Record = dict[str, Any]

NO_ANSWER = "no answer from the model"
_IDENTITY = ("pmid", "perturbation_action", "cell_type_mapping", "effect", "effect_direction")


class Extractor:
    """One run. Each stage passes on what it keeps, and files the rest under rejects."""

    def __init__(
        self, graph: Graph, subjects: Sequence[QueriedType], llm: LLM, min_confidence: float
    ) -> None:
        self._graph, self._cell_types, self._subjects = graph, CellTypes(graph), subjects
        self._names = [subject.name for subject in subjects]
        self._client, self._min_confidence = Client(llm), min_confidence
        self._rejects: list[Record] = []

    def run(self, abstracts: Sequence[Abstract], screen: bool) -> Extraction:
        readable = self._readable(abstracts)
        if self._client.llm.dry_run:
            return self._result([], len(readable), {"estimate": self._estimate(readable, screen)})
        relevant = self._screened(readable) if screen else readable
        records = self._merged(self._reread(self._extracted(relevant)), relevant)
        self._client.finish()
        self._warn_of_failures()
        return self._result(records, len(readable), {"llm": self._client.record()})

    def _readable(self, abstracts: Sequence[Abstract]) -> dict[str, Abstract]:
        for abstract in abstracts:
            if abstract.fault:
                self._reject("reading", abstract.fault, {"pmid": abstract.pmid}, abstract.title)
        return {abstract.pmid: abstract for abstract in abstracts if not abstract.fault}

    def _screened(self, abstracts: Mapping[str, Abstract]) -> dict[str, Abstract]:
        answers = self._ask("screening", questions.screening(self._names), _items(abstracts))
        for pmid, answer in answers.items():
            if not answer.relevant:
                self._reject("screening", "not relevant", {"pmid": pmid}, abstracts[pmid].title)
        return {pmid: abstracts[pmid] for pmid, answer in answers.items() if answer.relevant}

    def _extracted(self, abstracts: Mapping[str, Abstract]) -> dict[str, Record]:
        records: dict[str, Record] = {}
        answers = self._ask("extraction", questions.extraction(self._names), _items(abstracts))
        for pmid, answer in answers.items():
            if not answer.findings:
                self._reject("extraction", "nothing found", {"pmid": pmid}, abstracts[pmid].title)
            for finding in answer.findings:
                record, fault = self._grounded(finding, abstracts[pmid])
                if fault:
                    self._reject("extraction", fault, record)
                elif records.setdefault(_record_id(record), record) is not record:
                    self._reject("extraction", "repeated", record)
        return records

    def _grounded(self, finding: Finding, abstract: Abstract) -> tuple[Record, str | None]:
        """The record, and the first test that it fails. None of the tests rests on a model."""
        sentence = abstract.sentence_of(finding.sentence)
        place = self._cell_types.mapping(finding.cells, finding.cell_type, self._subjects)
        faults = {
            "sentence not in the abstract": sentence is None,
            "factor not in the abstract": not abstract.names(finding.factor),
            "cells not in the abstract": not abstract.names(finding.cells),
            "cell type not mapped": place is None,
            "no effect named": not finding.effect.strip(),
            "low confidence": finding.confidence < self._min_confidence,
        }
        record = _record(finding, abstract.pmid, sentence) | (place.columns if place else {})
        return record, next((fault for fault, found in faults.items() if found), None)

    def _reread(self, records: Mapping[str, Record]) -> list[Record]:
        items = {name: _claim(record) for name, record in records.items()}
        kept = []
        for name, answer in self._ask("checking", questions.rereading(), items, records).items():
            if fault := _disagreement(records[name], answer):
                detail = f"Second reading: factor {answer.factor}, measure {answer.measure}."
                self._reject("checking", fault, records[name], detail)
            else:
                kept.append(records[name] | {"record_id": name})
        return kept

    def _merged(self, records: list[Record], abstracts: Mapping[str, Abstract]) -> list[Record]:
        written = [record["factor_name"] for record in records]
        names = merged_names(written, [abstracts[record["pmid"]].text for record in records], self._graph)
        return [
            record | {"factor_name": name, "factor_as_written": record["factor_name"]}
            for record, name in zip(records, names, strict=True)
        ]

    def _ask(
        self, stage: str, task: Task, items: Mapping[str, str], records: Mapping[str, Record] | None = None
    ) -> dict[str, Any]:
        answers = {}
        for item, outcome in self._client.ask(task, items).items():
            if isinstance(outcome, Answer):
                answers[item] = outcome.value
            else:
                self._reject(stage, NO_ANSWER, records[item] if records else {"pmid": item}, outcome.cause)
        return answers

    def _reject(self, stage: str, reason: str, record: Record, detail: str = "") -> None:
        self._rejects.append(record | {"stage": stage, "reason": reason, "detail": detail})

    def _warn_of_failures(self) -> None:
        if failed := [reject for reject in self._rejects if reject["reason"] == NO_ANSWER]:
            warnings.warn(
                f"The model gave no answer for {len(failed)} abstracts or records, which are among the rejects. "
                f"Run again to go on from the cached answers. {failed[0]['detail']}",
                RequestsFailed,
                stacklevel=4,
            )

    def _estimate(self, abstracts: Mapping[str, Abstract], screen: bool) -> dict[str, Any]:
        items = _items(abstracts)
        # Stand-ins for three records from each abstract, of a sentence's usual length.
        claims = {f"{pmid}-{n}": text[:250] for pmid, text in items.items() for n in range(3)}
        return asdict(
            self._client.estimate(questions.screening(self._names), items if screen else {})
            + self._client.estimate(questions.extraction(self._names), items)
            + self._client.estimate(questions.rereading(), claims)
        )

    def _result(self, records: list[Record], abstracts: int, more: Mapping[str, Any]) -> Extraction:
        provenance = {"version": __version__, "cell_types": self._names, "abstracts": abstracts}
        return Extraction(
            table_of(records, RECORD_COLUMNS),
            table_of(self._rejects, REJECT_COLUMNS),
            {**provenance, "min_confidence": self._min_confidence, **more},
            self._client.llm.dry_run,
        )


def _items(abstracts: Mapping[str, Abstract]) -> dict[str, str]:
    return {pmid: f"Title: {paper.title}\nAbstract: {paper.text}" for pmid, paper in abstracts.items()}


def _record(finding: Finding, pmid: str, sentence: str | None) -> Record:
    texts = {
        "pmid": pmid,
        "factor_name": finding.factor,
        "factor_type_level1": KINDS[finding.kind],
        "factor_type_level2": finding.kind,
        "perturbation_action": finding.action,
        "cell_type_mentioned": finding.cells,
        "cell_type_mapping": finding.cell_type,
        "effect": finding.effect,
        "evidence_sentence": sentence or finding.sentence,
    }
    numbers = {"effect_direction": DIRECTIONS[finding.direction], "confidence_score": finding.confidence}
    return {**{column: " ".join(text.split()) for column, text in texts.items()}, **numbers}


def _record_id(record: Record) -> str:
    """The letter keeps a spreadsheet from reading it as a number."""
    parts = [spelling_key(record["factor_name"]), *(record[column] for column in _IDENTITY)]
    return "r" + hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:11]


def _claim(record: Record) -> str:
    return "Sentence: {evidence_sentence}\nFactor: {factor_name}\nMeasure: {effect}".format_map(record)


def _disagreement(record: Record, second: Rereading) -> str | None:
    if second.measure not in DIRECTIONS:
        return "no such effect in the sentence"
    if DIRECTIONS[second.measure] != record["effect_direction"]:
        return "direction disputed"
    action = ACTIONS[record["perturbation_action"]]
    # A mutation may mean less of the factor, or more.
    return None if action in (second.factor, "altered") else "action disputed"

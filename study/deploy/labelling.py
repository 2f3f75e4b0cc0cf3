"""The work of `study.predict`: a row for each recording, and a line for each that is refused."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click

from study.core.errors import UserError
from study.deploy.inputs import Facts, Source, inputs_of
from study.deploy.listing import sources_of
from study.deploy.predictor import Predictor, Question
from study.deploy.verdict import UNKNOWN, Scores
from study.report.csv_text import inert


class Labelling:
    def __init__(self, predictor: Predictor, per_window: bool) -> None:
        self.predictor, self.per_window = predictor, per_window
        self.answered = self.unknown = self.refused = 0

    def run(self, paths: Sequence[Path], facts: Facts, evidence: Path | None = None) -> None:
        sources: list[Source] = []
        for path in paths:
            try:
                sources += sources_of(path, facts, self.predictor.cell.sensor, _say, self._refuse)
            except UserError as error:
                self._refuse(str(error))
        if evidence is not None:
            from study.deploy.evidence import check_request, draw_evidence

            check_request(evidence, sources)
        for question, scores in self.predictor.answers(self._questions(sources)):
            self._print(question.input.name, scores)
            if evidence is not None:
                draw_evidence(evidence, self.predictor, question, scores, sources[0].facts)
                _say(f"Evidence: {evidence}")
        if self.answered + self.refused > 1 and (self.unknown or self.refused):
            counts = f"{self.answered - self.unknown} labelled, {self.unknown} unknown"
            _say(f"{counts}, {self.refused} refused.")

    def _questions(self, sources: Iterable[Source]) -> Iterator[Question]:
        for source in sources:
            try:
                for given in inputs_of(source, self.predictor.cell.sensor):
                    # A missing speed or geometry concerns all the windows of a file, and ends it.
                    context = self.predictor.context_of_file(given, source.facts)
                    try:
                        yield Question(
                            given, context, self.predictor.starts(given, source.facts.at)
                        )
                    except UserError as error:
                        self._refuse(str(error))
            except UserError as error:
                self._refuse(str(error))

    def _refuse(self, problem: str) -> None:
        self.refused += 1
        _say(f"Error: {problem}")

    def _print(self, name: str, scores: Scores) -> None:
        judge = self.predictor.judge
        verdict = judge.verdict(scores)
        rows: list[Sequence[object]] = []
        if self.per_window:
            header = ["file", "start", "label", "confidence"]
            for start, label, sure in zip(scores.starts, *judge.by_window(scores), strict=True):
                rows.append([inert(name), start, inert(label), round(float(sure), 6)])
        else:
            header = ["file", "label", "confidence"]
            rows.append([inert(name), inert(verdict.label), round(verdict.confidence, 6)])
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(rows if self.answered else [header, *rows])
        click.echo(text.getvalue(), nl=False)
        self.answered += 1
        if verdict.reason:
            self.unknown += 1
            _say(f"{name}: {UNKNOWN}. {verdict.remark}")
        elif verdict.remark:
            _say(f"{name}: {verdict.remark}")
        elif self.per_window and scores.failed.any():
            why = judge.why(scores, scores.failed)[1]
            _say(f"{name}: {scores.failed.sum()} of its windows are {UNKNOWN}. {why}")


def _say(line: str) -> None:
    click.echo(line, err=True)

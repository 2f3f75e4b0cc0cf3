"""The report's figures, for notebooks."""

from plotly.graph_objects import Figure

from study.core.errors import UserError, suggestion
from study.report.charts.catalogue import CHARTS
from study.report.charts.scores import COSTS
from study.report.charts.spec import styles_for, text
from study.report.results import Results
from study.report.words import warnings
from study.store.folder import Study


def figures(
    study: Study,
    sensor: str | None = None,
    score: str = "overall",
    architecture: str | None = None,
    cost: str = "train_seconds",
) -> dict[str, Figure]:
    """Every figure that the study has for one selection: by default its first sensor's leader."""
    results = Results(study)
    sensor = _one_of(sensor, results.sensors, "sensor")
    names = [entry.architecture for entry in results.on(sensor)]
    if score == "accuracy":
        score = results.metric
    choice = {
        "sensor": sensor,
        "score": _one_of(score, results.scores or ["overall"], "score"),
        "architecture": _one_of(architecture, names, "architecture"),
        "cost": _one_of(cost, list(COSTS), "cost"),
    }
    styles = styles_for(sorted(results.names()))
    tags = list(dict.fromkeys(tag.lower() for tag, _ in warnings(results)))
    found = {}
    for name, chart in CHARTS.items():
        if spec := chart.spec(results, styles, choice):
            selected = [choice[key] for key in chart.follows if key != "cost"]
            about = ", ".join([results.title, *selected, *tags])
            title = {"text": text(f"{chart.title} ({about})")}
            found[name] = Figure(spec).update_layout(title=title, margin_t=64)
    return found


def _one_of(word: str | None, known: list[str], kind: str) -> str:
    if word is not None and word not in known:
        raise UserError(f"This study has no {kind} '{word}'. {suggestion(word, known)}")
    return known[0] if word is None else word

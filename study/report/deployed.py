"""Which model a task deploys, for the page, the methods and the terminal."""

from study.report.formatting import listed
from study.report.reports import TaskReport
from study.store.deployed_words import trained_on, validated_for
from study.store.records import Deployment


def sentences(report: TaskReport) -> list[str]:
    """Nothing until a model can answer."""
    chosen = report.deployed
    if chosen is None:
        return []
    how = "the best on validation"
    if isinstance(chosen.record, Deployment) and len(chosen.objectives) > 1:
        how += f", averaged over {len(chosen.objectives)} folds"
    found = [
        f"The deployed model is {chosen.name} on sensor {chosen.cell.sensor}, {how}.",
        "No test score has a say in that.",
        trained_on(report.manifest, chosen.cell, chosen.record),
        validated_for(report.task),
    ]
    if failed := [cell.slot for cell, _ in report.failed_deployments]:
        found.append(f"Deployment failed for {listed(failed)}, where a final answers instead.")
    return found


def for_methods(report: TaskReport) -> list[str]:
    """How the tests' decisions were calibrated, and then the deployed model, if there is one."""
    found = []
    if any(row.by_confidence for row in report.rows):
        fitted = "A temperature was"
        if report.task.multilabel:
            fitted = "A temperature, and thresholds that balance misses and false alarms, were"
        source = "the validation outputs of its search"
        if not report.task.protocol.nested:
            source = "the search's validation outputs on that split's training recordings"
        found.append(f"{fitted} fitted for each model on {source}.")
    if report.deployed and isinstance(report.deployed.record, Deployment):
        found += sentences(report)
    return found

"""What a reader must know before quoting a score."""

from study.analysis.audit import leaks
from study.report.formatting import listed
from study.report.reports import TaskReport

CAVEAT = "Caveat"


def warnings(report: TaskReport) -> list[tuple[str, str]]:
    """A tag and a sentence for each."""
    task, state = report.task, report.manifest.state
    found = []
    if task.data.caveat:
        found.append((task.data.caveat.tag, task.data.caveat.sentence))
    if state != "complete":
        unfinished = "has not finished" if state == "running" else "did not finish"
        found.append(("Partial", f"The study {unfinished}, so scores and ranking may change."))
    if task.protocol.caveat:
        found.append((task.protocol.caveat.tag, task.protocol.caveat.sentence))
    if leaks(task):
        found.append(("Leaky", "The audit found samples shared between parts."))
    troubled = [r for r in report.rows if r.failures or r.failed_trials or r.every_trial_failed]
    if troubled:
        names = listed(dict.fromkeys(row.trained_as for row in troubled))
        found.append(("Failures", f"Some or all runs failed for {names}."))
    return found + [(CAVEAT, caveat) for caveat in report.caveats()]


def tags(report: TaskReport) -> list[str]:
    return list(dict.fromkeys(tag for tag, _ in warnings(report)))

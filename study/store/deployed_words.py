"""What is said of a deployed model, alike in `predict`, the terminal and the report."""

from study.store.manifest import Cell, Manifest
from study.store.records import Deployment, Final
from study.store.tasks import StoredTask


def trained_on(manifest: Manifest, cell: Cell, record: Final) -> str:
    if not isinstance(record, Deployment):
        return (
            "It is one of the study's finals, and its confidence is not calibrated. Running the "
            "study's command to its end replaces it."
        )
    sentence = "It was trained on all the data that is not reserved for testing"
    if manifest.task(cell.task).settings.get("shots"):
        sentence = "It was trained on one draw of the labelled windows"
    elif manifest.method(cell.method).target_data:
        sentence = "It was trained for one target, whose unlabelled signal it has seen"
    if record.calibration is None:
        return f"{sentence}, and its confidence is not calibrated."
    fitted = "confidence and thresholds were" if record.calibration.thresholds else "confidence was"
    return f"{sentence}, and its {fitted} fitted on {record.calibration.basis}."


def validated_for(task: StoredTask) -> str:
    """What the protocol's tests can show, and what they cannot."""
    card = task.protocol
    if "rigs" in card.apart:
        scope = "rigs that it was not trained on"
    elif "split" in card.reads:
        scope = "signals like the given test data"
    elif "bearings" in card.apart:
        scope = "unseen bearings on the same machines, not for other machines"
    elif "conditions" in card.apart:
        scope = f"other {task.data.condition_word}s, not for other bearings or machines"
    elif "recordings" in card.apart:
        scope = "new recordings of the same bearings, not for other bearings or machines"
    else:
        scope = "more signal of the same bearings, not for other bearings or machines"
    return f"It was validated for {scope} (protocol {card.label})."


def stricter_task(manifest: Manifest, task: StoredTask) -> StoredTask | None:
    """A task on the same data that tests unseen bearings, if this one does not."""
    if "bearings" in task.protocol.apart:
        return None
    same_data = (other for other in manifest.tasks if other.data.source == task.data.source)
    return next((other for other in same_data if "bearings" in other.protocol.apart), None)

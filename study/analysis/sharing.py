"""What training and test have in common, from the stored audit."""

from study.store.tasks import FINAL_TRAIN, TRAIN, VALIDATION, StoredTask


def sharing_sentence(task: StoredTask) -> str:
    """Of the suite that shares most, in any split."""
    tested = [
        o for o in task.audit if o.parts[0] in (TRAIN, FINAL_TRAIN) and o.parts[1] != VALIDATION
    ]
    recordings = max((overlap.recordings for overlap in tested), default=0)
    named = [overlap.bearings for overlap in tested if overlap.bearings is not None]
    if recordings and named and not max(named):
        return (
            "Training and test share no bearing. Some of their signals were recorded at the same "
            "time, by the sensors of different bearings."
        )
    if recordings:
        return (
            "Training and test share recordings, and so bearings: a model can score by "
            "recognising a recording."
        )
    if not named:
        return (
            "Training and test share no recording. They may share bearings, which the data does "
            "not name."
        )
    if max(named):
        return "Training and test share bearings, but no recording."
    return "Training and test share no recording and no bearing."

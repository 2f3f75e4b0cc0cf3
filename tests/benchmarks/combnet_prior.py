"""Fits combnet's prior on random machines, and scores the shipped prior on other ones.

python -m tests.benchmarks.combnet_prior
"""

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score

from study.core.task import Task
from study.models.architectures import combnet, ordernet
from tests.models import machines

LABELS = ("normal", *combnet.FAULTS)
TASK = Task(machines.WINDOW, 1, LABELS, machines.RATE)
COUNTS = {"normal": 1800, "inner": 600, "outer": 600, "ball": 600, "cage": 300, "inner+outer": 300}
CUES = {
    "inner": ("inner", "inner impulses", "inner ringing"),
    "outer": ("outer", "outer impulses", "outer ringing"),
    "ball": ("ball", "cage", "clear race", "foreign", "unexplained bursts", "unexplained ringing"),
    "cage": ("cage", "ball", "clear race", "unexplained bursts"),
}
"""The cues that have a physical bearing on each fault. The others keep a weight of 0."""
RIVAL = -2.0
"""Not fitted: beside a far clearer rhythm, a weak comb is taken for a part of that rhythm."""
TRIED = 200
CASES = {
    "As drawn": {},
    "No other rhythm, true speed": {"rivals": [], "error": 0, "drift": 0},
    "Speed 7% off": {"rivals": [], "error": 0.07, "drift": 0},
    "Speed drifts by 3% in a window": {"rivals": [], "error": 0, "drift": 0.03},
    **{kind.title(): {"rivals": [kind], "error": 0, "drift": 0} for kind in machines.RIVALS},
}


@torch.no_grad()
def answers(function, states, first_seed=0, **case):
    rows = []
    for first in range(0, len(states), 32):
        numbered = enumerate(states[first : first + 32], first_seed + first)
        rows.append(function(*machines.batch(numbered, **case)))
    return torch.cat(rows).numpy()


def fit():
    states = [state for state, count in COUNTS.items() for _ in range(count)]
    cues, names = answers(combnet.build(TASK).front, states), list(combnet.PRIOR)
    prior = {name: [0.0] * len(CUES) for name in names}
    for column, (fault, used) in enumerate(CUES.items()):
        present = [fault in state.split("+") for state in states]
        inputs = cues[:, [names.index(name) for name in used]]
        model = LogisticRegression(C=3, class_weight={True: 2, False: 1}).fit(inputs, present)
        weights = [*model.coef_[0], *model.intercept_]
        for name, weight in zip((*used, "constant"), weights, strict=True):
            prior[name][column] = round(float(weight), 1)
    prior["rival of inner"][0] = prior["rival of outer"][1] = RIVAL
    for name, weights in prior.items():
        print(f'    "{name}": {tuple(weights)},')


def score():
    """Balanced accuracy and healthy recall of the untrained models, on the four usual states."""
    task = Task(machines.WINDOW, 1, LABELS[:4], machines.RATE)
    models = [combnet.build(task).eval(), ordernet.build(task, spectrum=False, level=False).eval()]
    states, truth = list(task.labels) * (TRIED // 4), np.arange(TRIED) % 4
    print("| Machines | `combnet` | Healthy | `ordernet` | Healthy |\n|---|--:|--:|--:|--:|")
    for title, case in CASES.items():
        cells = [title]
        for model in models:
            found = answers(model, states, first_seed=100_000, **case).argmax(1)
            recalls = 100 * recall_score(truth, found, average=None)
            cells += [f"{recalls.mean():.0f}", f"{recalls[0]:.0f}"]
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    torch.set_num_threads(1)
    fit()
    score()

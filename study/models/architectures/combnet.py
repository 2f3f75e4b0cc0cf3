"""Defect evidence at the speed that the signal shows, weighed as on simulated machines.

docs/combnet.md gives the reasons for each part.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from study.core.errors import UserError
from study.core.labels import faults_of
from study.core.task import Task
from study.models.base import Network
from study.models.combs import CLEAR, Combs, Evidence, bounded

FAULTS = ("inner", "outer", "ball", "cage")
PRIOR = {
    "inner": (3.4, 0.0, 0.0, 0.0),
    "outer": (0.0, 3.6, 0.0, 0.0),
    "ball": (0.0, 0.0, 3.6, -4.5),
    "cage": (0.0, 0.0, -2.6, 7.8),
    "clear race": (0.0, 0.0, -2.0, -2.2),
    "foreign": (0.0, 0.0, -0.9, 0.0),
    "rival of inner": (-2.0, 0.0, 0.0, 0.0),
    "rival of outer": (0.0, -2.0, 0.0, 0.0),
    "inner impulses": (2.0, 0.0, 0.0, 0.0),
    "outer impulses": (0.0, 2.2, 0.0, 0.0),
    "inner ringing": (1.3, 0.0, 0.0, 0.0),
    "outer ringing": (0.0, 0.8, 0.0, 0.0),
    "unexplained bursts": (0.0, 0.0, 2.2, 2.7),
    "unexplained ringing": (0.0, 0.0, 4.0, 0.0),
    "constant": (-3.4, -4.0, -1.9, -5.0),
}
"""Each cue's weight for each of `FAULTS`, as `tests.benchmarks.combnet_prior` fits it."""

NOISE_RHYTHM = 0.35
"""What the best of all combs reaches in noise."""
SILENT = 0.02
"""The loss allows for this chance that a window does not show what its label says."""
MAX_REACH = 0.2


def cues_of(evidence: Evidence) -> dict[str, Tensor]:
    """The evidence, bounded so that no loud machine can outweigh the rest."""
    own = [evidence.inner, evidence.outer, evidence.ball, evidence.cage]
    best_own = torch.cat(own, 1).amax(1, keepdim=True).clamp(min=NOISE_RHYTHM)
    not_ball = evidence.rhythm - evidence.ball.relu()
    causes = [evidence.inner, evidence.outer, 1.5 * evidence.shaft, evidence.mains, not_ball]
    unexplained = torch.exp(-2 * (torch.cat(causes, 1).amax(1, keepdim=True) - CLEAR).relu())
    ringing = torch.tanh((evidence.ringing - 3).relu() / 2)
    cues = {f: bounded((comb - NOISE_RHYTHM).relu()) for f, comb in zip(FAULTS, own, strict=True)}
    for race, comb in (("inner", evidence.inner), ("outer", evidence.outer)):
        # Impacts speak for a race only if they have its rhythm.
        in_rhythm = torch.tanh(2 * cues[race])
        cues[f"{race} impulses"] = in_rhythm * evidence.impulses.tanh()
        cues[f"{race} ringing"] = in_rhythm * ringing
        cues[f"rival of {race}"] = (evidence.rhythm - comb - CLEAR).relu().tanh()
    return cues | {
        "clear race": (torch.maximum(evidence.inner, evidence.outer) - CLEAR).relu().tanh(),
        "foreign": (evidence.rhythm - best_own).relu().tanh(),
        "unexplained bursts": unexplained * evidence.bursts.tanh(),
        "unexplained ringing": unexplained * ringing,
        "constant": torch.ones_like(ringing),
    }


def prior_weights(label: str) -> Tensor:
    """A label's weight for each cue at the start. A label of several faults takes their sum."""
    named = torch.tensor([float(fault in (faults_of(label) or ())) for fault in FAULTS])
    return torch.tensor(list(PRIOR.values())) @ named


class CombNet(Network):
    """One linear layer on the cues, which learns a correction to `PRIOR`."""

    front_views = 1
    magnifies_rounding = True  # It takes logarithms of faint bins, and picks among combs.
    prior: Tensor
    learns: Tensor
    seen: Tensor

    def __init__(self, task: Task, combs: Combs, stiffness: float) -> None:
        super().__init__(task)
        self.combs, self.stiffness = combs, stiffness
        prior = torch.stack([prior_weights(label) for label in task.labels])
        # The healthy class stays at 0, so that a fault that training never shows keeps its odds.
        learns = torch.tensor([faults_of(label) != () for label in task.labels])
        self.register_buffer("prior", prior.repeat(1, task.channels) / task.channels)
        self.register_buffer("learns", learns.float()[:, None])
        self.register_buffer("seen", torch.zeros(task.classes))
        self.correction = nn.Parameter(torch.zeros_like(self.prior))
        self.own_loss = self._loss

    def front(self, windows: Tensor, context: Tensor) -> Tensor:
        channels = [cues_of(self.combs(signal, context)) for signal in windows.unbind(1)]
        return torch.cat([cues[name] for cues in channels for name in PRIOR], 1)

    def head(self, features: Tensor) -> Tensor:
        return functional.linear(features, self.prior + self.learns * self.correction)

    def _loss(self, logits: Tensor, target: Tensor) -> Tensor:
        """Labels that training has not shown take no part, or it would rule them out."""
        if self.task.multilabel:
            self.seen.copy_(torch.maximum(self.seen, target.amax(0)))
            right = torch.sigmoid(logits * (2 * target - 1))
            misfit = (-(right + SILENT).log() * self.seen).sum(1)
        else:
            self.seen.index_fill_(0, target, 1)
            right = torch.softmax(logits - 1e4 * (1 - self.seen), 1).gather(1, target[:, None])
            misfit = -(right + SILENT).log()
        has_prior = self.prior.any(1, keepdim=True)
        return misfit.mean() + self.stiffness * (has_prior * self.correction).square().sum()


def build(
    task: Task, *, reach: float = 0.11, follow: bool = True, stiffness: float = 0.01
) -> Network:
    if not 0 <= reach <= MAX_REACH:
        raise UserError(f"combnet's reach is a fraction from 0 to {MAX_REACH}, not {reach}.")
    if stiffness < 0:
        raise UserError(f"combnet's stiffness is 0 or more, not {stiffness}.")
    return CombNet(task, Combs(task, reach, follow), stiffness)

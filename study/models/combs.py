"""Evidence of bearing defects from a window's lines. Nothing here is learnt.

A comb is the weighted mean height of the lines at the first multiples of a frequency. The shaft's
true speed is found first. Then the lines are given to their causes in turn, so that none counts
twice: the mains, the shaft, the clearer race, and the other defects. Frequencies are in bins.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from study.core.task import Task
from study.models import spectra
from study.models.lines import LineFinder, Lines, at

TEETH = (0.4, 0.3, 0.2, 0.1)
SHAFT_TEETH = (0.2, 0.2, 0.15, 0.12, 0.1, 0.09, 0.07, 0.07)
STEP = 0.001
"""Between two frequencies that are tried, as a share."""

MAINS = (100.0, 120.0)
"""In Hz. A motor's magnetic forces have twice the frequency of its supply."""
LOUDEST_MAINS = 3.0
"""What a line has above this height is kept, since a defect may lie on the mains by chance."""

SLIP = 0.015
"""How far a defect's frequency usually lies from its geometry's. It is sought twice as far."""
SLIP_COST = 0.2
SPEED_ERROR = 0.04
SPEED_COST = 0.55
"""A speed must have this much more evidence once it is over `SPEED_ERROR` from the given one."""
LOUDEST_VOTE = 1.3
"""The most evidence for a speed that a defect's comb can give."""
CLEAR = 1.1
"""From this height a race's comb is taken to explain its lines and their sidebands."""


class Evidence(NamedTuple):
    """Each is (batch, 1). The first seven are heights of combs."""

    inner: Tensor
    outer: Tensor
    ball: Tensor
    cage: Tensor
    shaft: Tensor
    mains: Tensor
    rhythm: Tensor
    """The best comb anywhere near the races' frequencies, where other bearings have theirs."""
    impulses: Tensor
    bursts: Tensor
    ringing: Tensor
    speed: Tensor
    """The speed that was found, over the given one."""


class Combs(nn.Module):
    """(batch, window) and the context to `Evidence`. The speed is sought within `reach`."""

    bins: Tensor
    speeds: Tensor
    speed_costs: Tensor
    slips: Tensor
    slip_costs: Tensor
    multiples: Tensor
    teeth: Tensor
    shaft_teeth: Tensor
    sweep: Tensor

    def __init__(self, task: Task, reach: float, follow: bool) -> None:
        super().__init__()
        self.finder = LineFinder(task, follow)
        speeds, slips = _steps_to(reach), _steps_to(2 * SLIP)
        for name, values in {
            "bins": torch.arange(float(self.finder.bins)),
            "speeds": speeds.exp(),
            "speed_costs": SPEED_COST * (1 - torch.exp(-(speeds / SPEED_ERROR).square())),
            "slips": slips.exp(),
            "slip_costs": SLIP_COST * (slips / SLIP).square(),
            "multiples": torch.arange(1.0, len(SHAFT_TEETH) + 1),
            "teeth": torch.tensor(TEETH),
            "shaft_teeth": torch.tensor(SHAFT_TEETH),
            "sweep": torch.linspace(0, 1, 1024),
        }.items():
            self.register_buffer(name, values, persistent=False)

    def forward(self, signal: Tensor, context: Tensor) -> Evidence:
        return self.weigh(self.finder(signal), context)

    def weigh(self, lines: Lines, context: Tensor) -> Evidence:
        given = (context[:, :1] / 60 * self.finder.bins_per_hertz).clamp(min=1e-3)
        orders = spectra.defect_orders(context).clamp(min=1e-3)
        mains, envelope = self._without_mains(lines.envelope, given)
        turn = self._true_turn(lines.signal, envelope, given, orders)
        shaft, envelope = self._without_shaft(envelope, turn)
        inner_at, outer_at, ball_at = (orders * turn).split(1, 1)

        inner, inner_found = self._near(envelope, inner_at)
        outer, outer_found = self._near(envelope, outer_at)
        inner_leads = inner > outer
        found = torch.where(inner_leads, inner_found, outer_found)
        explained = self._family(found, turn) & (torch.maximum(inner, outer) > CLEAR)
        rest = torch.where(explained, envelope.clamp(max=0), envelope)

        anywhere = 0.6 * outer_at * (2.5 * inner_at / outer_at) ** self.sweep
        return Evidence(
            inner=torch.where(inner_leads, inner, self._near(rest, inner_at)[0]),
            outer=torch.where(inner_leads, self._near(rest, outer_at)[0], outer),
            ball=self._near(rest, ball_at)[0],
            cage=self._near(rest, context[:, 4:] * turn)[0],
            shaft=shaft,
            mains=mains,
            rhythm=self._comb(envelope, anywhere, self.teeth).amax(1, keepdim=True),
            impulses=lines.impulses[:, None],
            bursts=lines.bursts[:, None],
            ringing=lines.ringing[:, None],
            speed=turn / given,
        )

    def _without_mains(self, lines: Tensor, like: Tensor) -> tuple[Tensor, Tensor]:
        """The height of the mains' comb, and the lines that are left."""
        heights = []
        for hertz in MAINS:
            mains = torch.full_like(like, hertz * self.finder.bins_per_hertz)
            heights.append(self._comb(lines, mains, self.teeth))
            lines = torch.where(self._on(mains), _lowered(lines, LOUDEST_MAINS), lines)
        return torch.maximum(*heights), lines

    def _without_shaft(self, lines: Tensor, turn: Tensor) -> tuple[Tensor, Tensor]:
        """A line on a harmonic of the shaft keeps what it has above the other harmonics."""
        height = self._comb(lines, turn, self.shaft_teeth)
        return height, torch.where(self._on(turn), _lowered(lines, height.relu()), lines)

    def _true_turn(self, signal: Tensor, envelope: Tensor, given: Tensor, orders: Tensor) -> Tensor:
        """The shaft's frequency that best explains its own harmonics and any defect's."""
        turns = given * self.speeds
        # Many lines outweigh a few loud ones, which may be a defect's near a whole order.
        shaft = 0.9 * self._comb(bounded(signal), turns, self.shaft_teeth)
        shaft = shaft + 0.8 * self._comb(bounded(envelope), turns, self.shaft_teeth)
        inner, outer, ball = (turns * order for order in orders.split(1, 1))
        sidebands = self._comb(envelope, inner, self.teeth, -turns)
        sidebands = sidebands + self._comb(envelope, inner, self.teeth, turns)
        defects = [
            self._comb(envelope, inner, self.teeth) + 0.25 * sidebands,
            self._comb(envelope, outer, self.teeth),
            # A clean comb is more often a race's than a ball's.
            0.6 * self._comb(envelope, ball, self.teeth),
        ]
        exact = torch.stack(defects, 1).amax(1, keepdim=True)
        steps = round(SLIP / STEP)
        defect = 0.9 * functional.max_pool1d(exact, 2 * steps + 1, 1, steps) + 0.1 * exact
        # However loud a comb is, it may be another bearing's. Clear lines of the shaft outvote it.
        vote = bounded((defect[:, 0] - 0.2).relu(), LOUDEST_VOTE)
        return turns.gather(1, (shaft + vote - self.speed_costs).argmax(1, keepdim=True))

    def _near(self, lines: Tensor, nominal: Tensor) -> tuple[Tensor, Tensor]:
        """The height and the frequency of the best comb that slip allows."""
        tried = nominal * self.slips
        heights = self._comb(lines, tried, self.teeth) - self.slip_costs
        best = heights.argmax(1, keepdim=True)
        return heights.gather(1, best), tried.gather(1, best)

    def _comb(
        self, lines: Tensor, fundamentals: Tensor, teeth: Tensor, shift: Tensor | None = None
    ) -> Tensor:
        """The height of a comb on each fundamental. Teeth outside the spectrum count as noise."""
        places = fundamentals[..., None] * self.multiples[: len(teeth)]
        if shift is not None:
            places = places + shift[..., None]
        inside = (places >= self.finder.line_width) & (places < self.finder.bins - 1)
        return (at(lines, places.flatten(1)).view_as(places) * inside * teeth).sum(-1)

    def _family(self, fundamental: Tensor, turn: Tensor) -> Tensor:
        """The bins of a race's harmonics, and of two of the shaft's sidebands on either side."""
        family = self._on(fundamental)
        for side in (-2, -1, 1, 2):
            family = family | self._on(fundamental, side * turn)
        return family

    def _on(self, fundamental: Tensor, shift: Tensor | float = 0.0) -> Tensor:
        """The bins of a frequency's multiples, or none if the window is too short to part them."""
        nearest = ((self.bins - shift) / fundamental).round() * fundamental + shift
        reach = (0.002 * nearest).clamp(min=0.75 * self.finder.line_width)
        return ((self.bins - nearest).abs() < reach) & (fundamental > 5 * reach)


def bounded(heights: Tensor, limit: float = 2.0) -> Tensor:
    """Small heights stay as they are, and none exceeds the limit."""
    return limit * torch.tanh(heights / limit)


def _steps_to(reach: float) -> Tensor:
    steps = round(reach / STEP)
    return STEP * torch.arange(-steps, steps + 1.0)


def _lowered(lines: Tensor, by: Tensor | float) -> Tensor:
    """Lines are lowered at most to the level of noise."""
    return (lines - by).relu() + lines.clamp(max=0)

"""Defect evidence in shaft orders, weighed from a physical prior, beside two spectral views.

docs/ordernet.md gives the reasons for each part, and what each adds.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from study.core.errors import UserError
from study.core.labels import faults_of
from study.core.task import Task
from study.models import spectra
from study.models.base import Network
from study.models.orders import EVIDENCE, Evidence

CUES = (*EVIDENCE, "clear inner", "clear outer", "foreign")
PRIOR: dict[str, dict[str, float]] = {
    "inner": {"inner": 1, "clear outer": -1, "foreign": -1},
    "outer": {"outer": 1, "clear inner": -1, "foreign": -1},
    "ball": {
        **{"ball": 1, "cage": 0.5, "impulses": 0.25, "bursts": 0.25, "level": 0.125},
        **{"clear inner": -2, "clear outer": -2, "foreign": -2},
    },
}
"""Where training starts: a fault's own signs count for it, and another clear cause against it."""
PRIOR_BIAS = -0.6
GAIN = 4
"""Logits per unit of weighed evidence."""
CLEAR = math.log(2)
"""A comb is clear from twice the height that noise reaches."""
MAX_SLIP = 0.1

SPECTRUM_BINS = 1024
QUIET = 0.004
"""Bins this far below the mean power are taken as empty."""
NOISIER = 3
"""From this many times the training windows' noise floor, the `peaks` view takes over."""


def prior_weights(label: str) -> Tensor:
    """A label's weight for each cue at the start. It is 0 unless the label names a known fault.

    A label of several faults takes the mean of their rows, without holding one against another.
    """
    faults = [fault for fault in faults_of(label) or () if fault in PRIOR]
    if not faults:
        return torch.zeros(len(CUES))
    own_signs = {f"clear {fault}" for fault in faults}
    rows = [
        [0.0 if cue in own_signs else float(PRIOR[fault].get(cue, 0)) for cue in CUES]
        for fault in faults
    ]
    return torch.tensor(rows).mean(0)


class Running(nn.Module):
    """The mean and spread of each column, over all training windows so far."""

    batches: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.register_buffer("batches", torch.zeros(()))
        self.register_buffer("mean", torch.zeros(columns))
        self.register_buffer("variance", torch.ones(columns))

    def forward(self, values: Tensor, scale: bool = False) -> Tensor:
        if self.training:
            self.batches += 1
            self.mean += (values.mean(0) - self.mean) / self.batches
            self.variance += ((values - self.mean).square().mean(0) - self.variance) / self.batches
        centred = values - self.mean
        return centred * (self.variance + 0.01).rsqrt() if scale else centred


class OrderBranch(nn.Module):
    """One linear layer on the evidence, which learns a correction to `PRIOR`."""

    prior: Tensor
    used: Tensor

    def __init__(self, task: Task, evidence: Evidence, prior: bool, unused: set[str]) -> None:
        super().__init__()
        self.evidence = evidence
        self.width = task.channels * len(EVIDENCE)
        self.levels = Running(task.channels)
        self.weigh = nn.Linear(task.channels * len(CUES), task.classes)
        weights = torch.stack([prior_weights(label) for label in task.labels])
        bias = torch.where(weights.any(1), PRIOR_BIAS, 0.0)
        if not prior:
            weights = torch.zeros_like(weights)
        used = torch.tensor([float(cue not in unused) for cue in CUES])
        self.register_buffer("prior", weights.repeat(1, task.channels) / task.channels)
        self.register_buffer("used", used)
        nn.init.zeros_(self.weigh.weight)
        self.weigh.bias.data = bias

    def front(self, windows: Tensor, context: Tensor) -> Tensor:
        return self.evidence(windows, context).flatten(1)

    def forward(self, inputs: Tensor) -> Tensor:
        evidence = inputs.unflatten(1, (-1, len(EVIDENCE)))
        clear = functional.softplus(evidence - CLEAR, 8)
        foreign = (clear[..., EVIDENCE.index("rhythm")] - clear[..., :3].amax(-1)).relu()
        level = self.levels(evidence[..., -1], scale=True)
        columns = [evidence[..., :-1], level[..., None], clear[..., :2], foreign[..., None]]
        cues = (torch.cat(columns, 2) * self.used).flatten(1)
        return GAIN * (self.weigh(cues) + functional.linear(cues, self.prior))


class SpectralBranch(nn.Module):
    """A linear layer on each of two views of the spectrum. The noise floor says which answers."""

    ramp: Tensor

    def __init__(self, task: Task, resonances: bool, peaks: bool) -> None:
        super().__init__()
        self.size = spectra.fft_size(task.window)
        self.bins = min(self.size // 2, SPECTRUM_BINS)
        self.peaks_share = None if resonances and peaks else float(peaks)
        """With one view switched off, the fixed share of `peaks` in the answer."""
        self.widths = [1, task.channels * self.bins // 4, task.channels * self.bins]
        self.width = sum(self.widths)
        self.register_buffer("ramp", spectra.taper(task.window, 0.1), persistent=False)
        self.usual_floor, self.usual_shape = Running(1), Running(self.widths[1])
        self.resonances = nn.Linear(self.widths[1], task.classes)
        self.peaks = nn.Linear(self.widths[2], task.classes, bias=False)
        for parameter in self.parameters():
            nn.init.zeros_(parameter)

    def front(self, windows: Tensor, context: Tensor) -> Tensor:
        pairs = spectra.spectrum(spectra.standardised(windows) * self.ramp, self.size)
        power = spectra.power(pairs)[..., 1:]
        power = power / power.mean(-1, keepdim=True).clamp(min=spectra.TINY)

        def pooled(values: Tensor, bins: int) -> Tensor:
            return values.unflatten(2, (bins, -1)).mean(-1)

        floor = pooled(power, 16).amin(-1).mean(1, keepdim=True).clamp(QUIET / 4, 0.99)
        # A mean of logarithms all but ignores tones, which move with the speed.
        shape = spectra.smoothed(pooled((power + QUIET).log(), self.bins // 4), 5)
        # White noise adds about the same to every bin here, and the centring takes it away.
        peaks = (spectra.smoothed(pooled(power, self.bins), 3) + 3).sqrt()
        shape, peaks = (view - view.mean(-1, keepdim=True) for view in (shape, peaks))
        odds = (floor / (1 - floor)).log()
        return torch.cat([odds, 1.5 * shape.flatten(1), spectra.standardised(peaks).flatten(1)], 1)

    def forward(self, inputs: Tensor, others: Tensor) -> Tensor:
        """Logits. `others` join those of `resonances`, since added noise misleads them too."""
        floor, shape, peaks = inputs.split(self.widths, 1)
        noisy = torch.sigmoid(4 * (self.usual_floor(floor) - math.log(NOISIER)))
        if self.peaks_share is not None:
            noisy = torch.full_like(noisy, self.peaks_share)
        elif self.training:
            # Each view has to answer alone, so each is trained alone, on half of the windows.
            noisy = (torch.rand_like(noisy) < 0.5).float()
        clean = self.resonances(self.usual_shape(shape)) + others
        return (1 - noisy) * clean + noisy * self.peaks(peaks)


class OrderNet(Network):
    front_views = 2

    def __init__(
        self, task: Task, orders: OrderBranch | None, spectral: SpectralBranch | None
    ) -> None:
        super().__init__(task)
        self.orders, self.spectral = orders, spectral

    def front(self, windows: Tensor, context: Tensor) -> Tensor:
        branches = [branch for branch in (self.orders, self.spectral) if branch is not None]
        return torch.cat([branch.front(windows, context) for branch in branches], 1)

    def head(self, features: Tensor) -> Tensor:
        width, logits = 0, features.new_zeros(())
        if self.orders is not None:
            width = self.orders.width
            logits = self.orders(features[:, :width])
        if self.spectral is None:
            return logits
        return self.spectral(features[:, width:], logits)


def build(
    task: Task,
    *,
    slip: float = 0.012,
    spectrum: bool | str = "auto",
    resonances: bool = True,
    peaks: bool = True,
    orders: bool = True,
    whiten: bool = True,
    notch: bool = True,
    prior: bool = True,
    rivals: bool = True,
    impulses: bool = True,
    cage: bool = True,
    level: bool = True,
) -> Network:
    """`spectrum: auto` leaves the spectral branch out for flags, which ask for no fault size."""
    if spectrum not in ("auto", True, False):
        raise UserError(f"ordernet's spectrum is auto, true or false, not '{spectrum}'.")
    if not 0 <= slip <= MAX_SLIP:
        raise UserError(f"ordernet's slip is a fraction from 0 to {MAX_SLIP}, not {slip}.")
    if spectrum == "auto":
        spectrum = not (task.multilabel and orders)
    if not (resonances or peaks):
        spectrum = False
    if not (spectrum or orders):
        raise UserError("ordernet has no branch left. Switch orders or the spectrum back on.")
    switches = {
        ("clear inner", "clear outer", "foreign", "rhythm"): rivals,
        ("impulses", "bursts"): impulses,
        ("cage",): cage,
        ("level",): level,
    }
    unused = {cue for cues, on in switches.items() if not on for cue in cues}
    return OrderNet(
        task,
        OrderBranch(task, Evidence(task, slip, whiten, notch), prior, unused) if orders else None,
        SpectralBranch(task, resonances, peaks) if spectrum else None,
    )

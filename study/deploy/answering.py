"""One module from raw windows to probabilities and checks, for `predict`, Python and ONNX."""

import torch
from torch import Tensor, nn

from study.models.base import Network
from study.training.distortions import centred
from study.training.guard.checks import Guard

GAINS = (0.001, 0.1, 10, 1000)
LEVEL_EFFECT = 0.01
"""A gain that moves a model's probabilities by less than this, on average, only rounds them."""


class Answering(nn.Module):
    """Gives the probabilities, and with a guard also the fields of `Checked`.

    With `padded`, the model never sees a batch of one, whose axis a `squeeze()` would drop.
    """

    def __init__(
        self,
        model: Network,
        calibrate: nn.Module | None = None,
        guard: Guard | None = None,
        padded: bool = False,
    ) -> None:
        super().__init__()
        self.model, self.calibrate, self.guard = model, calibrate or nn.Identity(), guard
        self.padded = padded

    def forward(self, windows: Tensor, context: Tensor) -> tuple[Tensor, ...]:
        probabilities = self.calibrate(self._outputs(centred(windows), context))
        if self.guard is None:
            return (probabilities,)
        if self.model.task.multilabel:
            answers = probabilities > 0.5
        else:
            answers = probabilities.argmax(1, keepdim=True) == torch.arange(self.model.task.classes)
        return probabilities, *self.guard(windows, context, answers.float())

    def _outputs(self, windows: Tensor, context: Tensor) -> Tensor:
        if not self.padded:
            return self.model(windows, context)
        windows, context = torch.cat([windows[:1], windows]), torch.cat([context[:1], context])
        return self.model(windows, context)[1:]


@torch.no_grad()
def what_it_reads(model: Network, windows: Tensor, context: Tensor) -> list[str]:
    """Which of the level, the speed and the geometry make a difference to the model's answers."""
    windows = centred(windows)
    usual = model(windows, context)
    reads = []
    changes = ((model(windows * gain, context) - usual).abs().amax(1).mean() for gain in GAINS)
    if not all(change <= LEVEL_EFFECT for change in changes):
        reads.append("level")
    for name, columns in (("speed", slice(1)), ("geometry", slice(1, None))):
        for factor in (0.3, 3):
            changed = context.clone()
            changed[:, columns] *= factor
            if not torch.equal(model(windows, changed), usual):
                reads.append(name)
                break
    return reads

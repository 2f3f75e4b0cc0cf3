"""A calibration as a torch module, so that an exported model carries it."""

import numpy as np
import torch
from torch import Tensor, nn

from study.core.calibration import FLOOR, Calibration, even_share, log_odds


class Calibrated(nn.Module):
    """From a model's outputs to what `Calibration` makes of them."""

    offsets: Tensor

    def __init__(self, calibration: Calibration, labels: int) -> None:
        super().__init__()
        self.temperature, self.has_flags = calibration.temperature, bool(calibration.thresholds)
        self.answers = 2 if self.has_flags else labels
        self.share = even_share(self.answers, calibration.least_error)
        offsets = log_odds(np.array(calibration.thresholds))
        self.register_buffer("offsets", torch.from_numpy(offsets).float())

    def forward(self, outputs: Tensor) -> Tensor:
        logs = (outputs + FLOOR).log()
        if self.has_flags:
            odds = logs - ((1 - outputs).clamp(min=0) + FLOOR).log() - self.offsets
            probabilities = torch.sigmoid(odds / self.temperature)
        else:
            probabilities = torch.softmax(logs / self.temperature, 1)
        return (1 - self.share) * probabilities + self.share / self.answers

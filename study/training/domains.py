"""Measures of how two domains differ, which the transfer methods share.

Each takes a row for each source window, and then as many rows of target windows.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from study.models.layers import Dense, Dropout

KERNELS = 5
WIDEST_INPUT = 4096
WIDEST_LAYER = 1024
NARROWEST_LAYER = 64


def squared_distances(rows: Tensor) -> Tensor:
    """Between all pairs of rows, from one matrix product. Centring keeps its rounding small."""
    centred = rows - rows.detach().mean(0)
    products = centred @ centred.T
    lengths = products.diagonal()
    return (lengths[:, None] + lengths - 2 * products).clamp(min=0)


def gaussian_kernels(rows: Tensor) -> Tensor:
    """The sum of five kernels, from 4 times to a quarter of the mean squared distance wide."""
    distances, count = squared_distances(rows), len(rows)
    mean = (distances.detach().sum() / (count * (count - 1))).clamp(min=1e-12)
    kernel = torch.exp(distances / (-4 * mean))
    total = kernel
    for _ in range(KERNELS - 1):
        # A kernel's square is the kernel of half its width.
        kernel = kernel * kernel
        total = total + kernel
    return total


def discrepancy(kernel: Tensor) -> Tensor:
    """The squared distance between the two domains' means, in the space of this kernel."""
    half = len(kernel) // 2
    blocks = kernel.view(2, half, 2, half).mean((1, 3))
    # The gradient of `trace` reads a number back from the device, which a CUDA graph forbids.
    return blocks.diagonal().sum() - 2 * blocks[0, 1]


def reversed_gradient(values: Tensor, factor: Tensor) -> Tensor:
    """The same values. Their gradient is turned round, and multiplied by the factor."""
    fixed = values.detach()
    return fixed + factor * (fixed - values)


class Discriminator(nn.Module):
    """Tells source from target, by the features or by their products with class probabilities.

    Its two hidden layers are four times as wide as the features, within limits. Features that
    would give it over `WIDEST_INPUT` inputs are first added up in groups, with random signs,
    which about keeps the distances between windows.
    """

    signs: Tensor | None

    def __init__(self, features: int, classes: int = 1) -> None:
        super().__init__()
        self.kept = min(features, max(WIDEST_INPUT // classes, 1))
        signs = 2.0 * torch.randint(2, (features,)) - 1 if self.kept < features else None
        self.register_buffer("signs", signs)
        hidden = min(max(4 * features, NARROWEST_LAYER), WIDEST_LAYER)
        self.layers = nn.Sequential(
            Dense(self.kept * classes, hidden),
            Dropout(0.5),
            Dense(hidden, hidden),
            Dropout(0.5),
            nn.Linear(hidden, 1),
        )

    def forward(self, features: Tensor, probabilities: Tensor | None = None) -> Tensor:
        """The cross-entropy of its guess for each window."""
        if self.signs is not None:
            padded = functional.pad(features * self.signs, (0, -len(self.signs) % self.kept))
            features = padded.unflatten(1, (-1, self.kept)).sum(1)
        if probabilities is not None:
            features = probabilities[:, :, None] * features[:, None, :]
        of_source, of_target = self.layers(features.flatten(1))[:, 0].chunk(2)
        return functional.softplus(torch.cat([-of_source, of_target]))


def certainty(probabilities: Tensor, multilabel: bool) -> Tensor:
    """For each window, e to the minus entropy of its answer: 1 if it is certain."""
    entropy = torch.special.entr(probabilities).sum(1)
    if multilabel:
        entropy = entropy + torch.special.entr(1 - probabilities).sum(1)
    return torch.exp(-entropy)

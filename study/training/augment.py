"""Random changes to training windows, drawn on the device inside the training step."""

from functools import lru_cache

import torch
from torch import Tensor

from study.training.distortions import (
    PATH_TERMS,
    add_noise,
    filtered,
    masked,
    rolled,
    stretched,
)
from study.training.recipe import Augmentation

SNR_SPAN = 14
"""Signal-to-noise ratios are drawn evenly from `augment_snr` to this many dB above it."""
COLOUR_DB = 10
"""The standard deviation of a coloured noise's spectrum."""
BANK_SAMPLES = 1 << 20


class Augmenter:
    def __init__(self, recipe: Augmentation, white_range: tuple[float, float] | None) -> None:
        """`white_range` is the study's `augment_noise`, which applies to every trial."""
        self.recipe, self.white_range = recipe, white_range
        amounts = recipe.model_dump(include=Augmentation.model_fields.keys() - {"augment_snr"})
        self.changes_windows = bool(white_range) or any(amounts.values())
        self._bank: Tensor | None = None
        """Held here, since a CUDA graph keeps its address after the cache has dropped it."""

    def __call__(self, windows: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        if not self.changes_windows:
            return windows, context
        recipe = self.recipe
        batch = len(windows)

        def uniform() -> Tensor:
            return torch.rand(batch, device=windows.device)

        if recipe.augment_roll:
            windows = rolled(windows, recipe.augment_roll * uniform())
        if recipe.augment_path or recipe.augment_stretch:
            windows, context = self._at_other_conditions(windows, context)
        if recipe.augment_gain:
            windows = (
                windows * 10 ** (recipe.augment_gain / 20 * (2 * uniform() - 1))[:, None, None]
            )
        if recipe.augment_white or recipe.augment_coloured:
            windows = self._noisy(windows)
        if self.white_range:
            low, high = self.white_range
            snr, coin = torch.rand(2, batch, 1, 1, device=windows.device)
            noise = torch.randn_like(windows) * (coin < 0.5)
            windows = add_noise(windows, noise, low + (high - low) * snr)
        if recipe.augment_mask:
            share = recipe.augment_mask * uniform()
            windows = masked(windows, (1 - share) * uniform(), share)
        # Every change above made a copy, so the mean can be removed in place.
        return windows.sub_(windows.mean(-1, keepdim=True)), context

    def _at_other_conditions(self, windows: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        """Every second window gets another speed and path. The rest keep the measured ones."""
        recipe, changed = self.recipe, windows[::2]
        batch, channels, _ = changed.shape
        terms = None
        if recipe.augment_path:
            terms = recipe.augment_path * torch.randn(
                batch, channels, PATH_TERMS, device=windows.device
            )
        windows, context = windows.clone(), context.clone()
        if recipe.augment_stretch:
            speed = 1 + recipe.augment_stretch * (2 * torch.rand(batch, device=windows.device) - 1)
            windows[::2], context[::2] = stretched(changed, context[::2], speed, terms)
        elif terms is not None:
            windows[::2] = filtered(changed, terms)
        return windows, context

    def _noisy(self, windows: Tensor) -> Tensor:
        batch, channels, length = windows.shape
        if self._bank is None:
            self._bank = _noise_bank(length, windows.device)
        bank = self._bank
        _, rows, span = bank.shape
        snr, first, second = torch.rand(3, batch, 1, 1, device=windows.device)
        is_white = first < self.recipe.augment_white
        is_coloured = ~is_white & (second < self.recipe.augment_coloured)
        row = (
            torch.randint(rows, (batch, channels), device=windows.device)
            + rows * is_coloured[..., 0]
        )
        start = row * span + torch.randint(span - length, (batch, channels), device=windows.device)
        noise = bank.view(-1).unfold(0, length, 1).index_select(0, start.view(-1))
        # A window that gets no noise gets it infinitely far down.
        snr = (self.recipe.augment_snr + SNR_SPAN * snr).where(is_white | is_coloured, torch.inf)
        return add_noise(windows, noise.view_as(windows), snr)


@lru_cache(maxsize=1)
def _noise_bank(length: int, device: torch.device) -> Tensor:
    """Rows of white noise, then of coloured noise, at unit power: (2, rows, 2 x length).

    Steps cut their noise from it at random places, which is quicker than drawing it anew.
    """
    seeded = torch.Generator().manual_seed(0)
    rows = max(BANK_SAMPLES // (2 * length), 8)
    white = torch.randn(rows, 1, 2 * length, generator=seeded)
    coloured = filtered(white, COLOUR_DB * torch.randn(rows, 1, PATH_TERMS, generator=seeded))
    return torch.stack([white[:, 0], coloured[:, 0]]).to(device)

"""The shared layers as autograd nodes that run the compiled kernels, once `guards` agrees."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from study.models.cpu import winograd
from study.models.cpu.machine import kernels
from study.models.cpu.plans import Activation, Product, rows
from study.models.geometry import Geometry

KEPT_PLANS = 512

activation_plan = lru_cache(KEPT_PLANS)(Activation)


@lru_cache(KEPT_PLANS)
def product_plan(geometry: Geometry, *shapes: Sequence[int]) -> Product | winograd.Winograd:
    direct = Product(geometry, *shapes)
    return winograd.Winograd(direct) if winograd.pays(direct) else direct


def _contiguous(skip: Tensor | None) -> Tensor | None:
    return None if skip is None else skip.contiguous()


def _normalised(norm: nn.BatchNorm2d, raw: Tensor, moments: Tensor | None) -> Tensor:
    count, channels = rows(raw), raw.shape[3]
    if moments is not None and count < 2:
        raise ValueError("Batch norm needs more than 1 value per channel when training.")
    affine, learnt = raw.new_empty(4 * channels), (norm.weight, norm.bias)
    running = norm.running_mean, norm.running_var, norm.num_batches_tracked
    kernels(channels).normalise(
        affine, moments, count, channels, *learnt, *running, norm.momentum, norm.eps
    )
    return affine


class Convolution(torch.autograd.Function):
    """All of `layers.Conv` as one node. `scale` and `shift` are batch norm's, or `shift` a bias."""

    @staticmethod
    def forward(
        ctx: Any,
        layer: Any,
        norm: nn.BatchNorm2d | None,
        scale: Tensor | None,
        shift: Tensor,
        skip: Tensor | None,
        weight: Tensor,
        *maps: Tensor,
    ) -> Tensor:
        if len({x.shape[0] for x in maps}) > 1:
            raise ValueError("Maps of different batches do not fit one convolution.")
        product = product_plan(layer.geometry, weight.shape, *[x.shape[1:] for x in maps])
        channels, measures = product.outputs, norm is not None and norm.training
        activation = activation_plan(layer.pool, layer.relu, product.result, channels)
        sources, weight = product.padded(maps), weight.contiguous()
        moments = weight.new_zeros(2 * channels, dtype=torch.float64) if measures else None
        raw = product.forward(sources, weight, moments)
        if norm is None:
            affine = activation.identity.clone()
            affine[channels : 2 * channels] = shift
        else:
            affine = _normalised(norm, raw, moments)
        skip = _contiguous(skip)
        out = activation.forward(raw, skip, affine)
        ctx.plans = product, activation, norm is not None, 1 / rows(raw) if measures else 0.0
        ctx.save_for_backward(out, raw, skip, affine, weight, *sources)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        product, activation, normalised, share = ctx.plans
        out, raw, skip, affine, weight, *sources = ctx.saved_tensors
        routed, sums = activation.backward(gradient, out, raw, skip, affine)
        channels = product.outputs
        if normalised:
            of_raw = routed if skip is None else torch.empty_like(raw)
            of_scale, of_shift = raw.new_empty(channels), raw.new_empty(channels)
            inputs = routed, sums, raw, affine, rows(raw), channels, share
            activation.code.denormalise(of_raw, of_scale, of_shift, *inputs)
        else:
            of_raw, of_scale, of_shift = routed, None, sums[:channels].float()
        rest = product.backward(of_raw, sources, weight, ctx.needs_input_grad[6:])
        return None, None, of_scale, of_shift, None if skip is None else routed, *rest


class Pooling(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pool: Geometry, x: Tensor, skip: Tensor | None) -> Tensor:
        ctx.plan = plan = activation_plan(pool, False, x.shape[1:3], x.shape[3])
        inputs = x.contiguous(), _contiguous(skip)
        out = plan.forward(*inputs, plan.identity)
        ctx.save_for_backward(out, *inputs)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        routed, _ = ctx.plan.backward(gradient, *ctx.saved_tensors, ctx.plan.identity)
        return None, routed, routed if ctx.needs_input_grad[2] else None


class Dropping(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, chance: float, seed: int) -> Tensor:
        ctx.draw = chance, seed
        out, limit = x.new_empty(x.shape), int(chance * 2**31)
        kernels(x.numel()).drop(out, x.contiguous(), x.numel(), seed, limit, 1 / (1 - chance))
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return Dropping.apply(gradient, *ctx.draw), None, None

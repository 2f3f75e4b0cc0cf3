"""Kernels for what follows a convolution: batch norm, skip, pooling, ReLU and dropout.

`affine` is (4, channels): the scale and shift to apply, then the mean and 1 / deviation.
"""

from study.models.cpu.language import (
    DOUBLE,
    FLOAT,
    INT32,
    Doubles,
    Floats,
    Ints,
    Real,
    Value,
    Variable,
    filled,
    first_lanes,
    lane_numbers,
    span,
    when,
)
from study.models.cpu.products import Tile, add_to, blocks

BLOCK = 16
"""Rows handled together. While on one block, the kernels prefetch the next."""


def normalise(
    tile: Tile,
    affine: Floats,
    moments: Doubles,
    rows: Value,
    channels: Value,
    weight: Floats,
    bias: Floats,
    running_mean: Floats,
    running_variance: Floats,
    batches: Ints,
    momentum: Real,
    epsilon: Real,
) -> None:
    """Fills `affine`: from `moments` if given, which then also move the running statistics."""
    count = rows.to(DOUBLE)
    with when(moments.given):
        batches[0] += 1
    for c in span(0, channels):
        mean, variance = (Variable(old[c].to(DOUBLE)) for old in (running_mean, running_variance))
        with when(moments.given):
            average = moments[c] / count
            spread = (moments[channels + c] / count - average * average).at_least(0.0)
            unbiased = spread * count / (count - 1.0)
            for kept, old, new in (
                (running_mean, mean, average),
                (running_variance, variance, unbiased),
            ):
                kept[c] = (old.value + momentum * (new - old.value)).to(FLOAT)
            mean.value, variance.value = average, spread
        inverse = Value(DOUBLE(1.0)) / (variance.value + epsilon).sqrt()
        scale = weight[c].to(DOUBLE) * inverse
        shift = bias[c].to(DOUBLE) - mean.value * scale
        for line, value in enumerate((scale, shift, mean.value, inverse)):
            affine[channels * line + c] = value.to(FLOAT)


def activate(
    tile: Tile,
    out: Floats,
    raw: Floats,
    skip: Floats,
    affine: Floats,
    rows: Value,
    channels: Value,
    table: Ints,
    floor: Real,
) -> None:
    """The largest of `floor` and of raw * scale + shift + skip over a pool. NaN is passed on."""
    taps = table[0]
    for block in blocks(table, rows, BLOCK):
        for c in span(0, channels, tile.lanes):
            mask = first_lanes(tile.lanes, channels - c)
            scale, shift = ((affine + channels * line + c).load(mask) for line in range(2))
            for i in span(0, block.size):
                best = Variable(filled(tile.lanes, floor.to(FLOAT)))
                for tap in span(0, taps):
                    at = (block.origin + block.entries[i * taps + tap]) * channels + c
                    (raw + at + channels * taps * BLOCK).prefetch()
                    value = Variable(shift.plus_product((raw + at).load(mask), scale))
                    with when(skip.given):
                        value.value += (skip + at).load(mask)
                    new = value.value
                    best.value = ((new > best.value) | ~new.equals(new)).choose(new, best.value)
                here = out + (block.first + i) * channels + c
                (here + channels * BLOCK).prefetch()
                here.store(best.value, mask)


def route(
    tile: Tile,
    routed: Floats,
    sums: Doubles,
    gradient: Floats,
    adds: Value,
    out: Floats,
    raw: Floats,
    skip: Floats,
    affine: Floats,
    rows: Value,
    channels: Value,
    table: Ints,
    floor: Real,
) -> None:
    """`activate` backwards: each gradient goes to the first row of its pool that gave the result.

    `sums` gains each channel's sum of gradients, and of gradients times centred inputs.
    """
    taps, zero = table[0], filled(tile.lanes, 0.0)
    for block in blocks(table, rows, BLOCK):
        for c in span(0, channels, tile.lanes):
            mask = first_lanes(tile.lanes, channels - c)
            scale, shift, mean = ((affine + channels * line + c).load(mask) for line in range(3))
            plain, centred = Variable(zero), Variable(zero)
            for i in span(0, block.size):
                here = (block.first + i) * channels + c
                for array in out, gradient:
                    (array + here + channels * BLOCK).prefetch()
                best = (out + here).load(mask)
                left = Variable(
                    best.equals(floor.to(FLOAT)).choose(zero, (gradient + here).load(mask))
                )
                plain.value += left.value
                for tap in span(0, taps):
                    at = (block.origin + block.entries[i * taps + tap]) * channels + c
                    for array in raw, routed:
                        (array + at + channels * taps * BLOCK).prefetch()
                    source = (raw + at).load(mask)
                    value = Variable(shift.plus_product(source, scale))
                    with when(skip.given):
                        value.value += (skip + at).load(mask)
                    won = value.value.equals(best)
                    share = Variable(won.choose(left.value, zero))
                    left.value = won.choose(zero, left.value)
                    centred.value = centred.value.plus_product(share.value, source - mean)
                    with when(adds > 0):
                        share.value += (routed + at).load(mask)
                    (routed + at).store(share.value, mask)
            add_to(sums + c, plain.value, mask)
            add_to(sums + channels + c, centred.value, mask)


def denormalise(
    tile: Tile,
    out: Floats,
    weight_gradient: Floats,
    bias_gradient: Floats,
    routed: Floats,
    sums: Doubles,
    raw: Floats,
    affine: Floats,
    rows: Value,
    channels: Value,
    share: Real,
) -> None:
    """Batch norm backwards. `share` is a row's weight in the statistics: 0 if they were fixed."""
    for c in span(0, channels):
        bias_gradient[c] = sums[c].to(FLOAT)
        weight_gradient[c] = sums[channels + c].to(FLOAT) * affine[channels * 3 + c]
    for first in span(0, rows, BLOCK):
        for c in span(0, channels, tile.lanes):
            mask = first_lanes(tile.lanes, channels - c)
            scale, mean, inverse = ((affine + channels * line + c).load(mask) for line in (0, 2, 3))
            factor = scale * (share * -1.0).to(FLOAT)
            offset = (bias_gradient + c).load(mask) * factor
            slope = (weight_gradient + c).load(mask) * inverse * factor
            for row in span(first, (first + BLOCK).at_most(rows)):
                at = row * channels + c
                for array in raw, routed:
                    (array + at + channels * BLOCK).prefetch()
                result = offset.plus_product((raw + at).load(mask) - mean, slope)
                (out + at).store(result.plus_product((routed + at).load(mask), scale), mask)


def drop(
    tile: Tile, out: Floats, source: Floats, count: Value, seed: Value, limit: Value, gain: Real
) -> None:
    """Dropout whose random numbers are a hash of seed and position, so no mask is kept."""
    for at in span(0, count, tile.lanes):
        bits, mask = (
            lane_numbers(tile.lanes) + at.to(INT32),
            first_lanes(tile.lanes, (count - at).at_most(tile.lanes)),
        )
        bits = bits * 0x1E3779B1 + seed.to(INT32)
        for shift, odd in (16, 0x7FEB352D), (15, 0x046CA68B), (16, 0x2C1B3C6D):
            bits = (bits ^ (bits >> shift)) * odd
        kept = (source + at).load(mask & ~((bits >> 1) < limit.to(INT32)))
        (out + at).store(kept * gain.to(FLOAT), mask)

"""Kernels that convolve: matrix products whose left rows are looked up in a table.

A *row* is one position of a map, with all its channels. See `tables` for the look-up.
"""

from collections.abc import Iterator
from typing import NamedTuple

from study.models.cpu.language import (
    DOUBLE,
    Doubles,
    Floats,
    Ints,
    Value,
    Variable,
    filled,
    first_lanes,
    floats_at,
    span,
    stack_floats,
    when,
)

BLOCK = 96
"""Rows handled together, so that their data stays in the cache."""

PLANES = 6
"""See `winograd`."""


class Tile(NamedTuple):
    """The block of sums that stays in registers: `rows` x `vectors` vectors of `lanes` floats."""

    lanes: int
    vectors: int
    rows: int

    @property
    def width(self) -> int:
        return self.lanes * self.vectors

    def masks(self, count: Value) -> list[tuple[int, Value]]:
        """Each vector's offset, and which of its lanes are among the first `count` columns."""
        return [
            (at, first_lanes(self.lanes, count - at)) for at in range(0, self.width, self.lanes)
        ]

    def zeros(self) -> list[list[Variable]]:
        zero = filled(self.lanes, 0.0)
        return [[Variable(zero) for _ in range(self.vectors)] for _ in range(self.rows)]

    def accumulate(
        self,
        sums: list[list[Variable]],
        left: list[Floats],
        step: Value | int,
        panel: Floats,
        depth: Value,
    ) -> None:
        """The inner loop: sums[i] += left[i][k * step] * panel[k], for every k below `depth`."""
        for k in span(0, depth):
            line = panel + k * self.width
            right = [(line + v * self.lanes).load(self.lanes) for v in range(self.vectors)]
            for row, start in zip(sums, left, strict=True):
                factor = start[k * step]
                for total, vector in zip(row, right, strict=True):
                    total.value = total.value.plus_product(factor, vector)


class Block(NamedTuple):
    """`size` rows from row `first`, their part of the table, and the row that it counts from."""

    first: Value
    size: Value
    entries: Floats
    origin: Value


def blocks(table: Ints, rows: Value, size: int) -> Iterator[Block]:
    taps, group_rows, source_rows = table[0], table[1], table[2]
    for group in span(0, rows, group_rows):
        count, origin = (rows - group).at_most(group_rows), group / group_rows * source_rows
        for at in span(0, count, size):
            yield Block(group + at, (count - at).at_most(size), table + 3 + at * taps, origin)


def add_to(totals: Floats, vector: Value, mask: Value) -> None:
    """Long sums are kept as doubles."""
    totals.store(totals.load(mask) + vector.to(DOUBLE), mask)


def _measure(moments: Doubles, at: Value, columns: Value, values: list[Value], mask: Value) -> None:
    with when(moments.given):
        linear, square = values[0], values[0] * values[0]
        for value in values[1:]:
            linear, square = linear + value, square.plus_product(value, value)
        add_to(moments + at, linear, mask)
        add_to(moments + columns + at, square, mask)


def pack(
    tile: Tile,
    packed: Floats,
    weight: Floats,
    offset: Value,
    columns: Value,
    column_step: Value,
    taps: Value,
    tap_step: Value,
    depth: Value,
    depth_step: Value,
) -> None:
    """Copies weights to (panel, tap, depth, tile width), the order in which `convolve` reads."""
    for column in span(0, columns, tile.width):
        count = (columns - column).at_most(tile.width)
        masks = tile.masks(count)
        for tap in span(0, taps):
            for k in span(0, depth):
                target = packed + column * taps * depth + (tap * depth + k) * tile.width
                source = weight + offset + column * column_step + tap * tap_step + k * depth_step
                adjacent = column_step.equals(1)
                for at, mask in masks:
                    target[at] = (source + at).load(mask & adjacent)
                with when(~adjacent):
                    for j in span(0, count):
                        target[j] = source[j * column_step]


def convolve(
    tile: Tile,
    out: Floats,
    moments: Doubles,
    table: Ints,
    packed: Floats,
    zeros: Floats,
    rows: Value,
    columns: Value,
    all_depth: Value,
    sources: Value,
    rest: Ints,
) -> None:
    """`rest` has the address, row pitch and depth of each source; they are read as if joined.

    Each column's sum and sum of squares are added to `moments`, if it is given.
    """
    taps, source_rows = table[0], rows * table[2] / table[1]
    for block in blocks(table, rows, BLOCK):
        # Padding, and the rows of a tile that lie beyond the batch, read zeros.
        limit = source_rows - block.origin
        for column in span(0, columns, tile.width):
            masks = tile.masks(columns - column)
            for first in span(0, block.size, tile.rows):
                sums, done = tile.zeros(), Variable(column * taps * all_depth)
                for tap in span(0, taps):
                    for source in span(0, sources * 3, 3):
                        pitch, depth = rest[source + 1], rest[source + 2]
                        start = floats_at(rest[source]) + block.origin * pitch
                        found = [block.entries[(first + i) * taps + tap] for i in range(tile.rows)]
                        left = [
                            row.within(limit).choose(start + row * pitch, zeros) for row in found
                        ]
                        tile.accumulate(sums, left, 1, packed + done.value, depth)
                        done.value += depth * tile.width
                target = out + (block.first + first) * columns + column
                for i, row in enumerate(sums):
                    with when(first + i < block.size):
                        for total, (at, mask) in zip(row, masks, strict=True):
                            (target + columns * i + at).store(total.value, mask)
                for v, (at, mask) in enumerate(masks):
                    _measure(moments, column + at, columns, [row[v].value for row in sums], mask)


def correlate(
    tile: Tile,
    out: Floats,
    offset: Value,
    gradient: Floats,
    table: Ints,
    rows: Value,
    columns: Value,
    all_depth: Value,
    source: Floats,
    pitch: Value,
    depth: Value,
) -> None:
    """Adds one source's part of the weight gradient to `out`, (columns, taps, all_depth)."""
    taps, panel = table[0], stack_floats(BLOCK * tile.width)
    for block in blocks(table, rows, BLOCK):
        for tap in span(0, taps):
            for channel in span(0, depth, tile.width):
                masks = tile.masks(depth - channel)
                for i in span(0, block.size):
                    row = block.entries[i * taps + tap]
                    start = source + (block.origin + row.at_least(0)) * pitch + channel
                    for at, mask in masks:
                        panel[i * tile.width + at] = (start + at).load(mask & (row > -1))
                for column in span(0, columns, tile.rows):
                    sums, first = tile.zeros(), gradient + block.first * columns
                    left = [first + (column + i).at_most(columns - 1) for i in range(tile.rows)]
                    tile.accumulate(sums, left, columns, panel, block.size)
                    for j, line in enumerate(sums):
                        target = out + ((column + j) * taps + tap) * all_depth + offset + channel
                        with when(column + j < columns):
                            for total, (at, mask) in zip(line, masks, strict=True):
                                (target + at).store((target + at).load(mask) + total.value, mask)


def _tiles(
    tile: Tile, x: Floats, table: Ints, rows: Value, channels: Value
) -> Iterator[tuple[Value, Value, Value, list[tuple[Value, Value]]]]:
    """Each vector of a plane: its channel, place and mask, and its rows' places and masks."""
    for block in blocks(table, rows, BLOCK):
        for i in span(0, block.size):
            found = [block.entries[i * PLANES + tap] for tap in range(PLANES)]
            for c in span(0, channels, tile.lanes):
                mask = first_lanes(tile.lanes, channels - c)
                places = [
                    ((block.origin + row.at_least(0)) * channels + c, mask & (row > -1))
                    for row in found
                ]
                for at, _ in places[:4]:
                    (x + at + channels * 16).prefetch()
                yield c, (block.first + i) * channels + c, mask, places


def _mixed(vectors: list[Value], factors: Floats, step: int) -> Value:
    total = vectors[0] * factors[0]
    for i in range(1, PLANES):
        total = total.plus_product(vectors[i], factors[i * step])
    return total


def spread(
    tile: Tile, planes: Floats, x: Floats, matrix: Floats, table: Ints, rows: Value, channels: Value
) -> None:
    """planes = matrix @ (the rows of `x` that the table names)."""
    for _, here, mask, places in _tiles(tile, x, table, rows, channels):
        vectors = [(x + at).load(present) for at, present in places]
        for j in range(PLANES):
            (planes + rows * channels * j + here).store(
                _mixed(vectors, matrix + j * PLANES, 1), mask
            )


def collect(
    tile: Tile,
    planes: Floats,
    x: Floats,
    matrix: Floats,
    table: Ints,
    rows: Value,
    channels: Value,
    moments: Doubles,
    adds: Value,
) -> None:
    """`spread` transposed. It replaces the rows of `x`, or `adds` to them."""
    zero = filled(tile.lanes, 0.0)
    for c, here, mask, places in _tiles(tile, x, table, rows, channels):
        vectors = [(planes + rows * channels * j + here).load(mask) for j in range(PLANES)]
        values = [
            present.choose(_mixed(vectors, matrix + i, PLANES), zero)
            for i, (_, present) in enumerate(places)
        ]
        for value, (at, present) in zip(values, places, strict=True):
            (x + at).store(value + (x + at).load(present & (adds > 0)), present)
        _measure(moments, c, channels, values, mask)

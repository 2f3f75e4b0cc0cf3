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
    """`count` rows from row `first`, their part of the table, and the row that it counts from."""

    first: Value
    count: Value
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


def pack(
    tile: Tile,
    packed: Floats,
    weight: Floats,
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
                source = weight + column * column_step + tap * tap_step + k * depth_step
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
    rows: Value,
    columns: Value,
    table: Ints,
    packed: Floats,
    all_depth: Value,
    zeros: Floats,
    measure: Value,
    sources: Value,
    rest: Ints,
) -> None:
    """`rest` has the address, row pitch and depth of each source; they are read as if joined.

    With `measure`, each column's sum and sum of squares are added to `moments`.
    """
    taps = table[0]
    for block in blocks(table, rows, BLOCK):
        for column in span(0, columns, tile.width):
            masks = tile.masks(columns - column)
            for first in span(0, block.count, tile.rows):
                sums, done = tile.zeros(), Variable(column * taps * all_depth)
                for tap in span(0, taps):
                    for source in span(0, sources * 3, 3):
                        pitch, depth = rest[source + 1], rest[source + 2]
                        start = floats_at(rest[source]) + block.origin * pitch
                        found = [block.entries[(first + i) * taps + tap] for i in range(tile.rows)]
                        left = [
                            Floats(
                                ((row < 0) | ~(first + i < block.count))
                                .choose(zeros, start + row * pitch)
                                .raw
                            )
                            for i, row in enumerate(found)
                        ]
                        tile.accumulate(sums, left, 1, packed + done.value, depth)
                        done.value += depth * tile.width
                target = out + (block.first + first) * columns + column
                for i, row in enumerate(sums):
                    with when(first + i < block.count):
                        for total, (at, mask) in zip(row, masks, strict=True):
                            (target + columns * i + at).store(total.value, mask)
                with when(measure > 0):
                    for v, (at, mask) in enumerate(masks):
                        linear = square = filled(tile.lanes, 0.0)
                        for value in (row[v].value for row in sums):
                            linear, square = linear + value, square.plus_product(value, value)
                        add_to(moments + column + at, linear, mask)
                        add_to(moments + columns + column + at, square, mask)


def correlate(
    tile: Tile,
    out: Floats,
    all_depth: Value,
    gradient: Floats,
    rows: Value,
    columns: Value,
    table: Ints,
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
                for i in span(0, block.count):
                    row = block.entries[i * taps + tap]
                    start = source + (block.origin + row.at_least(0)) * pitch + channel
                    for at, mask in masks:
                        panel[i * tile.width + at] = (start + at).load(mask & (row > -1))
                for column in span(0, columns, tile.rows):
                    sums, first = tile.zeros(), gradient + block.first * columns
                    left = [first + (column + i).at_most(columns - 1) for i in range(tile.rows)]
                    tile.accumulate(sums, left, columns, panel, block.count)
                    for j, line in enumerate(sums):
                        target = out + ((column + j) * taps + tap) * all_depth + channel
                        with when(column + j < columns):
                            for total, (at, mask) in zip(line, masks, strict=True):
                                (target + at).store((target + at).load(mask) + total.value, mask)

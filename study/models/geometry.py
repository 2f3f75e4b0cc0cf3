"""Where a kernel or a pool lies on a map."""

from typing import Literal, NamedTuple

Pair = tuple[int, int]
Padding = Literal["same", "valid", "before", "after"]


class Geometry(NamedTuple):
    """Pairs are (height, width). All padding but "valid" gives ceil(size / stride) positions."""

    kernel: Pair
    stride: Pair = (1, 1)
    dilation: int = 1
    padding: Padding = "valid"

    def reach(self, axis: int) -> int:
        return self.dilation * (self.kernel[axis] - 1)

    def margins(self, size: int, axis: int) -> Pair:
        """The padding before and after an axis of `size` positions."""
        if self.padding == "valid":
            return 0, 0
        total = max(0, self.reach(axis) - (size - 1) % self.stride[axis])
        before = {"same": total // 2, "before": total, "after": 0}[self.padding]
        return before, total - before

    def positions(self, size: int, axis: int) -> int:
        padded = size + sum(self.margins(size, axis))
        return (padded - self.reach(axis) - 1) // self.stride[axis] + 1

"""Compiles the kernels for this processor, once for all shapes, and calls them."""

import contextlib
import ctypes
import hashlib
import platform
import struct
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from llvmlite import binding as llvm
from llvmlite import ir
from torch import Tensor

from study.models.cpu import language, pointwise, products
from study.models.cpu.products import Tile
from study.store.cache import cache_folder
from study.store.files import digest, write_atomically

TILES = {
    "+avx512f,+avx512vl,+avx512dq,+avx512bw,+fma": (Tile(8, 1, 8), Tile(16, 1, 8), Tile(16, 2, 8)),
    "+avx2,+fma": (Tile(8, 1, 8), Tile(8, 2, 6)),
}
"""Instruction sets, best first, and the tiles that fit their registers, narrowest first."""

_KERNELS: tuple[Callable[..., None], ...] = (
    *(products.pack, products.convolve, products.correlate, products.spread, products.collect),
    *(pointwise.normalise, pointwise.activate, pointwise.route, pointwise.denormalise),
    pointwise.drop,
)
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


class Kernels:
    """The kernels of one tile, as attributes that take contiguous tensors, None and numbers."""

    def __init__(self, features: str, tile: Tile) -> None:
        self.width = tile.width
        target = llvm.Target.from_triple(llvm.get_process_triple())
        machine = target.create_target_machine(features=features, opt=2, jit=True)
        sources = [
            Path(__file__),
            *(Path(str(m.__file__)) for m in (language, products, pointwise)),
        ]
        key = [target.triple, features, tile, llvm.llvm_version_info]
        name = digest([key, [path.read_text(encoding="utf-8") for path in sources]], 32)
        code = _kept(cache_folder("kernels") / name, lambda: _compile(machine, tile))
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        for kernel in _KERNELS:
            address = self._engine.get_function_address(kernel.__name__)
            setattr(self, kernel.__name__, _caller(address, language.layout(kernel)))


def _compile(machine: llvm.TargetMachine, tile: Tile) -> bytes:
    module = ir.Module()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    for kernel in _KERNELS:
        language.write(module, kernel, tile)
    parsed = llvm.parse_assembly(str(module))
    options = llvm.create_pipeline_tuning_options(speed_level=1)
    options.loop_unrolling = options.loop_vectorization = options.slp_vectorization = False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(parsed, passes)
    return machine.emit_object(parsed)


def _kept(path: Path, make: Callable[[], bytes]) -> bytes:
    """Machine code from the cache. Without a sound copy, or a cache, it is simply made again."""
    with contextlib.suppress(OSError):
        kept = path.read_bytes()
        if hashlib.sha256(kept[32:]).digest() == kept[:32]:
            return kept[32:]
    code = make()
    with contextlib.suppress(OSError):
        write_atomically(path, hashlib.sha256(code).digest() + code)
    return code


def _caller(address: int, layout: str) -> Callable[..., None]:
    function = ctypes.CFUNCTYPE(None, ctypes.c_char_p)(address)

    def call(*arguments: Any) -> None:
        values = [a.data_ptr() if isinstance(a, Tensor) else a or 0 for a in arguments]
        function(struct.pack(layout.ljust(len(values), "q"), *values))

    return call


@cache
def compiled() -> list[Any]:
    """The kernels of every tile; none on a processor that has none of the instruction sets."""
    if platform.machine() != "x86_64":
        return []
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    present = set(llvm.get_host_cpu_features().flatten().split(","))
    for features, tiles in TILES.items():
        if present.issuperset(features.split(",")):
            return [Kernels(features, tile) for tile in tiles]
    return []


def kernels(columns: int) -> Any:
    """The narrowest kernels that cover `columns` at once, or else the widest."""
    for found in compiled():
        if found.width >= columns:
            break
    return found


def warm_up() -> None:
    """Readies a process that is there to train, so that no step's time includes compiling.

    It also has glibc keep freed memory. By default a step's maps go back to the system, and the
    next step pays a page fault for every 4 kB of them.
    """
    compiled()
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**30)

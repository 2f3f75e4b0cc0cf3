"""Setting up a worker's device."""

import os
import platform
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

from study.models.cpu.machine import warm_up

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def processor_name() -> str:
    info = Path("/proc/cpuinfo")
    if info.exists():
        for line in info.read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def limit_threads(threads: int) -> None:
    """Give every numerical library the same number of threads, since its sums depend on it."""
    torch.set_num_threads(threads)
    threadpool_limits(threads)
    # SciPy and scikit-learn bring libraries of their own, which read these when they are loaded.
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))


def prepare(threads: int, gpu_share: float) -> tuple[torch.device, str]:
    """The device to train on, and its name."""
    limit_threads(threads)
    # Adam's moments decay into denormal numbers, on which some CPUs are many times slower.
    torch.set_flush_denormal(True)
    if not gpu_share:
        warm_up()
        return torch.device("cpu"), processor_name()
    if not torch.cuda.is_available():
        raise RuntimeError(
            f"Ray offers a GPU on {platform.node()}, but torch {torch.__version__} cannot use it. "
            "Install a CUDA build of torch there, or use --set device=cpu."
        )
    # A trial that outgrows its share fails alone, and is retried with a larger one.
    torch.cuda.set_per_process_memory_fraction(float(gpu_share))
    torch.backends.cuda.matmul.allow_tf32 = True
    torch.backends.cudnn.allow_tf32 = True
    return torch.device("cuda"), torch.cuda.get_device_name()

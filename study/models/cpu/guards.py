"""What the compiled kernels implement. They trust every address, so all else must stay away.

A layer asks here before each call, and takes its plain form if the answer is no. What passes is
copied into contiguous memory where needed, and the plans check that its shapes fit together.
"""

import torch
from torch import Tensor, nn
from torch.nn.modules.module import _has_any_global_hook

from study.models.cpu import machine


def is_compiled(*tensors: Tensor) -> bool:
    """Whether the kernels can run here, and read these: float32 tensors on one CPU thread."""
    return (
        not (torch.compiler.is_compiling() or torch.jit.is_tracing())
        and all(map(_is_ordinary, tensors))
        and torch.get_num_threads() == 1
        and not torch.is_autocast_enabled("cpu")
        and bool(machine.compiled())
    )


def _is_ordinary(tensor: Tensor | None, dtype: torch.dtype = torch.float32) -> bool:
    """Whether the tensor's numbers lie in this process's memory, as they read."""
    return (
        tensor is not None
        and type(tensor) in (Tensor, nn.Parameter)
        and tensor.dtype is dtype
        and tensor.is_cpu
        and tensor.layout is torch.strided
        and not (tensor.is_nested or tensor.is_neg())
        and tensor.numel() > 0
    )


def is_vector(tensor: Tensor | None, length: int) -> bool:
    """Whether a kernel can use the tensor in place, as one number for each channel."""
    return (
        tensor is not None
        and _is_ordinary(tensor)
        and tensor.shape == (length,)
        and tensor.is_contiguous()
    )


def is_stock_batch_norm(norm: nn.Module, channels: int) -> bool:
    """Whether the kernels do all that calling `norm` would do, since they never call it.

    A parametrisation changes a module's class, so the test of the class covers those too.
    """
    if type(norm) is not nn.BatchNorm2d or "forward" in vars(norm) or _has_hooks(norm):
        return False
    vectors = norm.weight, norm.bias, norm.running_mean, norm.running_var
    return (
        norm.track_running_stats
        and isinstance(norm.momentum, float | int)
        and isinstance(norm.eps, float | int)
        and all(is_vector(vector, channels) for vector in vectors)
        and _is_ordinary(norm.num_batches_tracked, torch.int64)
    )


def _has_hooks(module: nn.Module) -> bool:
    return bool(
        module._forward_pre_hooks
        or module._forward_hooks
        or module._backward_pre_hooks
        or module._backward_hooks
        or _has_any_global_hook()
    )

import pytest
import torch

from study.models import layers
from study.models.cpu import machine


@pytest.fixture
def one_thread():
    """As in a worker, where the layers run compiled."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(params=["compiled", "plain"])
def form(request, monkeypatch, one_thread):
    """Runs a test on the compiled layers, and on the plain ones that a GPU and ONNX use."""
    if request.param == "plain":
        monkeypatch.setattr(machine, "compiled", list)
    elif not machine.compiled():
        pytest.skip("needs AVX2")
    assert layers.is_compiled(torch.zeros(1)) == (request.param == "compiled")
    return request.param

import pytest

from subspan.devices import torch_device, torch_threads
from subspan.errors import InputError

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("n_gpus", [0, 2])
@pytest.mark.parametrize("name", [None, "auto"])
def test_auto_takes_cuda_when_present(monkeypatch, name, n_gpus):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: n_gpus > 0)
    assert torch_device(name).type == ("cuda" if n_gpus else "cpu")


def test_named_devices(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert torch_device("cpu") == torch.device("cpu")
    assert torch_device("cuda:1") == torch.device("cuda:1")
    with pytest.raises(InputError, match="finds 2 CUDA"):
        torch_device("cuda:2")


@pytest.mark.parametrize("name", ["gpu", "cuda:", "cuda:-1", "", 0])
def test_unknown_names_are_refused(name):
    with pytest.raises(InputError, match="device must be"):
        torch_device(name)


def test_mps_is_taken_where_torch_has_it(monkeypatch):
    monkeypatch.setattr(torch.mps, "device_count", lambda: 1)
    assert torch_device("mps") == torch.device("mps")
    monkeypatch.setattr(torch.mps, "device_count", lambda: 0)
    with pytest.raises(InputError, match="finds 0 MPS"):
        torch_device("mps")


def test_threads_are_held_to_the_usable_cores_and_restored(monkeypatch):
    monkeypatch.setattr("subspan.devices.usable_threads", lambda threads: threads + 1)
    before = torch.get_num_threads()
    with torch_threads():
        assert torch.get_num_threads() == before + 1
    assert torch.get_num_threads() == before

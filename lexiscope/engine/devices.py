"""torch, which is an optional extra."""

from typing import Any


def load_torch(device: str = "cpu") -> Any:
    """The torch module, if it is installed and has this device."""
    try:
        import torch
    except ImportError as error:
        raise ValueError(
            'This needs torch. In a clone of lexiscope, run: pip install ".[torch]"'
        ) from error
    kind, _, number = device.partition(":")
    if kind not in ("cpu", "cuda") or not (number or "0").isdecimal():
        raise ValueError(f"device is 'cpu', 'cuda' or like 'cuda:1', not {device!r}.")
    if kind != "cpu" and int(number or 0) >= torch.cuda.device_count():
        raise ValueError(
            f"There is no GPU {device!r} that this build of torch can use. Use device='cpu'."
        )
    return torch

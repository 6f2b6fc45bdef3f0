"""A stage of training on disk, as plain arrays."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import torch
from torch import nn

from schilda.errors import InputError, check_version
from schilda.files import check_writable, replacing

FORMAT = 1


def fingerprint(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return digest.hexdigest()[:16]


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: weights.cpu().numpy() for name, weights in network.state_dict().items()}


@dataclass(frozen=True)
class Checkpoint:
    path: Path

    def save(self, network: nn.Module, optimiser: torch.optim.Optimizer, losses: list[float]) -> None:
        arrays = {f"network/{name}": weights for name, weights in weights_of(network).items()}
        for position, moments in optimiser.state_dict()["state"].items():
            arrays |= {f"optimiser/{position}/{name}": value.cpu().numpy() for name, value in moments.items()}
        with replacing(self.path) as draft:
            np.savez(draft, format=FORMAT, losses=losses, **arrays)  # type: ignore[arg-type]

    def restore(self, network: nn.Module, optimiser: torch.optim.Optimizer) -> list[float]:
        """Load what was saved, if anything, and return the loss of each epoch that is done."""
        check_writable(self.path)  # Now, and not after an epoch.
        if not self.path.exists():
            return []
        try:
            with self.path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                otherwise = "name another folder for checkpoints"
                check_version(self.path, int(stored["format"]), FORMAT, otherwise=otherwise)
                network.load_state_dict(_section(stored, "network/"))
                state = optimiser.state_dict()
                positions = state["param_groups"][0]["params"]
                state["state"] = {at: _section(stored, f"optimiser/{at}/") for at in positions}
                optimiser.load_state_dict(state)
                return stored["losses"].tolist()
        except InputError:
            raise
        except (BadZipFile, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(
                f"Training cannot resume from {self.path} ({error}). Delete it to start that stage again."
            ) from error


def _section(stored: np.lib.npyio.NpzFile, prefix: str) -> dict[str, torch.Tensor]:
    return {
        name.removeprefix(prefix): torch.tensor(stored[name]) for name in stored if name.startswith(prefix)
    }

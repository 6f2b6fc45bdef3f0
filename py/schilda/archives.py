"""A trained model as one zip file: a JSON manifest and arrays of numbers, with no pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from schilda.errors import InputError, SchildaError, check_version

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    LookupError,
    TypeError,
    ValueError,
    RuntimeError,
    MemoryError,  # An array's header may claim any shape.
    SyntaxError,
    TokenError,
)
MOST_BYTES = 8_000_000_000


@dataclass(frozen=True)
class Format:
    name: str
    version: int

    def write(
        self, file: Path | IO[bytes], facts: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
    ) -> None:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(
                "manifest.json", json.dumps({"format": self.name, "format_version": self.version, **facts})
            )
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)

    @contextmanager
    def reading(
        self, file: Path | IO[bytes], origin: str
    ) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
        """The manifest and the arrays. What goes wrong in the block is put down to damage as well."""
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                    raise ValueError(f"it unpacks to more than {MOST_BYTES:,} bytes, which is the limit")
                manifest = json.loads(archive.read("manifest.json"))
                self._check(manifest, origin)
                # Reading a member whole checks its checksum before NumPy parses it.
                arrays = {
                    name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
                    for name in archive.namelist()
                    if name.endswith(".npy")
                }
            yield manifest, arrays
        except SchildaError:
            raise
        except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
            raise InputError(f"Could not read {origin}: {error.strerror}. Check the path.") from error
        except _DAMAGE as error:
            raise InputError(
                f"{origin} is damaged, or is not a {self.name} ({error}). Copy it again, or train it anew."
            ) from error

    def _check(self, manifest: Mapping[str, Any], origin: str) -> None:
        if manifest["format"] != self.name:
            raise ValueError("its manifest is of another kind")
        check_version(origin, manifest["format_version"], self.version)

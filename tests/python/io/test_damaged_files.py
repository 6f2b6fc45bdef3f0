"""No reader may answer a damaged file with a traceback, or pass a part of one for the whole."""

import random

import pytest

from schilda.errors import SchildaError
from tests.python.support.reader_samples import FOREIGN, READERS, files_of, mutated

# Compiled libraries unpack these, and can take gigabytes over a scrambled length.
ONLY_CUT = (".h5ad", ".h5", ".zarr", ".npz", ".links")
REFUSED = object()


@pytest.fixture(params=READERS)
def path(request, tmp_path):
    READERS[request.param].write(tmp_path / request.param)
    return tmp_path / request.param


def outcome(path, file, data):
    sound = file.read_bytes()
    file.write_bytes(data)
    try:
        return READERS[path.name].read(path)
    except SchildaError as error:
        assert len(str(error)) > 20
        return REFUSED
    finally:
        file.write_bytes(sound)


def test_damage_is_refused_or_harmless(path):
    reader, rng, files = READERS[path.name], random.Random(path.name), files_of(path)
    whole = reader.read(path)
    # A batch with no failures has an empty file of errors.
    for data in FOREIGN[2:] if path.suffix == ".jsonl" else FOREIGN:
        assert outcome(path, rng.choice(files), data) in (REFUSED, whole), data
    for share in (0.1, 0.5, 0.9) if reader.sealed else ():
        data = (file := rng.choice(files)).read_bytes()
        assert outcome(path, file, data[: int(share * len(data))]) in (REFUSED, whole), (file, share)
    for _ in range(0 if path.suffix in ONLY_CUT else 25):
        outcome(path, file := rng.choice(files), mutated(file.read_bytes(), rng))

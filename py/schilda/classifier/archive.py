"""A trained classifier, stored and restored."""

from typing import IO

import numpy as np

from schilda.archives import Format
from schilda.classifier.models import model_class
from schilda.classifier.trained import Trained

FORMAT = Format("schilda classifier", 2)
OF_MODEL = "model."


def write_archive(trained: Trained, file: IO[bytes]) -> None:
    arrays, settings = trained.model.stored()
    facts = {
        "types": trained.types,
        "genes": trained.genes,
        "provenance": trained.provenance,
        "settings": settings,
    }
    FORMAT.write(
        file, facts, {OF_MODEL + name: array for name, array in arrays.items()} | {"shares": trained.shares}
    )


def read_archive(file: IO[bytes], origin: str) -> Trained:
    with FORMAT.reading(file, origin) as (manifest, arrays):
        own = {
            name.removeprefix(OF_MODEL): array for name, array in arrays.items() if name.startswith(OF_MODEL)
        }
        genes, provenance = manifest["genes"], manifest["provenance"]
        settings = manifest["settings"]
        if manifest["format_version"] == 1 and provenance["model"] == "linear":
            # Format 1 treated a panel like any other reference.
            own, settings = own | {"logistic": np.zeros((0, 0))}, settings | {"scale": 1, "logistic_share": 0}
        model = model_class(provenance["model"]).restored(own, settings)
        if not model.genes.max() < len(genes) == len(arrays["shares"]):
            raise ValueError("its genes do not fit its arrays")
        if manifest["types"] != list(provenance["cells"]):
            raise ValueError("its types do not fit its provenance")
        return Trained(model, manifest["types"], genes, arrays["shares"], provenance)

"""How corrections are stored: `provenance["corrections"]` lists what each one replaced, oldest first."""

from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

# The `decided_by` of a corrected or confirmed row.
USER = "user"


class Correction(TypedDict):
    """A cluster's row of the table, and its evidence, as they were before the user changed them."""

    cluster: str
    before: dict[str, Any]
    evidence: dict[str, Any]


def corrections_in(provenance: Mapping[str, Any]) -> list[Correction]:
    return list(provenance.get("corrections") or ())


def with_corrections(provenance: dict[str, Any], corrections: Iterable[Correction]) -> dict[str, Any]:
    kept = list(corrections)
    return provenance | ({"corrections": kept} if kept or "corrections" in provenance else {})


def renamed_corrections(provenance: dict[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """With only the corrections of the clusters that `names` has as keys, under their new names."""
    kept = (
        Correction(cluster=new, before=entry["before"] | {"cluster": new}, evidence=entry["evidence"])
        for entry in corrections_in(provenance)
        if (new := names.get(entry["cluster"])) is not None
    )
    return with_corrections(provenance, kept)

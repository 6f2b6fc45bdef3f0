"""Gene names as users write them, resolved to the graph's genes."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schilda.errors import InputError, arg
from schilda.graph import proteins
from schilda.graph.nodes import positions
from schilda.graph.schema import SPECIES

_ENSEMBL = re.compile(r"ENS(MUS)?G\d{11}")
_GENOME_PREFIX = re.compile(r"^(GRCH3[78]|HG19|HG38|MM10|MM39|GRCM3[89])[-_]+")
_REPEAT_SUFFIX = re.compile(r"[-._]\d$")
# R's make.names puts an X before a digit and a dot for a dash; Seurat and others swap dash and underscore.
_MANGLED = re.compile(r"^X(?=\d{4})|([._])")
_SPECIES_NAMES = {"homo sapiens": "human", "mus musculus": "mouse"} | {name: name for name in SPECIES}


def parse_species(species: str) -> str:
    try:
        return _SPECIES_NAMES[str(species).strip().casefold()]
    except KeyError:
        raise InputError(
            f"The graph knows human and mouse, not {species!r}. For another species, give the genes as human "
            f'or mouse symbols and pass {arg("species", "human")} or "mouse".'
        ) from None


def is_ensembl(name: str) -> bool:
    return bool(_ENSEMBL.search(name.upper()))


def other_species(species: str) -> str:
    return SPECIES[1 - SPECIES.index(species)]


class Genes:
    """Genes are addressed by position; -1 stands for none."""

    def __init__(self, genes: pa.Table, orthologs: pa.Table, read_names: Callable[[], pa.Table]) -> None:
        self.ids = genes["id"].combine_chunks()
        self._symbols = genes["symbol"].combine_chunks()
        self._upper = pc.ascii_upper(self._symbols)
        self._orthologs = orthologs
        self._read_names = read_names
        self.is_mouse: np.ndarray = pc.equal(genes["species"], "mouse").to_numpy()

    def __len__(self) -> int:
        return len(self.ids)

    def symbol(self, gene: int) -> str:
        return self._symbols[gene].as_py()

    def symbols(self, genes: np.ndarray) -> list[str]:
        return self._symbols.take(genes).to_pylist()

    @cached_property
    def ortholog(self) -> np.ndarray:
        """Each gene's best supported counterpart in the other species."""
        order = np.argsort(self._orthologs["support"].to_numpy(), kind="stable")
        mouse, human = (positions(self._orthologs[side], self.ids)[order] for side in ("mouse", "human"))
        # The spare last slot absorbs, and answers for, position -1.
        best = np.full(len(self) + 1, -1)
        best[mouse], best[human] = human, mouse
        best[-1] = -1
        return best

    def in_species(self, genes: np.ndarray, species: str) -> np.ndarray:
        """The genes themselves, or their orthologs where they belong to the other species."""
        return np.where(
            (genes >= 0) & (self.is_mouse[genes] == (species == "mouse")), genes, self.ortholog[genes]
        )

    def resolve(self, names: Sequence[str], species: str) -> np.ndarray:
        """Try symbols, proteins' names, ids and aliases, then the other species' by way of orthologs."""
        keys = [_key(name) for name in names]
        found = self._by_symbol(keys, species)
        # The aliases would mislead here: they give SMN1 for SMA, and CD40LG for IgM.
        for at in np.flatnonzero(found < 0).tolist():
            if genes := proteins.meanings(keys[at], species):
                keys[at] = genes[0].upper() if len(genes) == 1 else ""
        other = other_species(species)
        steps: list[tuple[Callable[[str], str], Callable[[list[str], str], np.ndarray], str]] = [
            (str, self._by_symbol, species),
            (str, self._by_other_name, species),
            (str, self._by_symbol, other),
            (_only_id, self._by_other_name, other),
            (_unmangled, self._by_symbol, species),
            (_unmangled, self._by_other_name, species),
            (_unmangled, self._by_symbol, other),
            # Own symbols only: the stem of a numbered family, such as TRAV1, often leads to a sibling.
            (_without_repeat, self._by_symbol, species),
            (proteins.plain, self._by_symbol, species),
            (_only_respelt, self._by_other_name, species),
        ]
        for respell, look_up, within in steps:
            spellings = {at: respell(keys[at]) for at in np.flatnonzero(found < 0).tolist()}
            if fresh := {at: key for at, key in spellings.items() if key}:
                found[list(fresh)] = self.in_species(look_up(list(fresh.values()), within), species)
        return found

    def species_of(self, names: Sequence[str], stated: str | None = None) -> str:
        """Infer the species, or check the stated one. Only Ensembl ids can contradict it."""
        ids = [match for name in names if (match := _ENSEMBL.search(name.upper()))]
        mouse_ids = sum(bool(match[1]) for match in ids)
        votes = {"human": len(ids) - mouse_ids, "mouse": mouse_ids}
        by_id = max(SPECIES, key=votes.__getitem__) if 2 * len(ids) > len(names) else None
        if stated is None:
            return by_id or self._species_by_symbol(names)
        species = parse_species(stated)
        if by_id not in (None, species):
            raise InputError(
                f"The species is given as {species}, but {votes[other_species(species)]} of the {len(names)} "
                f"gene ids are {by_id} ids. Pass {arg('species', by_id)}, or leave the species out."
            )
        return species

    def _species_by_symbol(self, names: Sequence[str]) -> str:
        keys = [_key(name) for name in names]
        human, mouse = (self._by_symbol(keys, species) >= 0 for species in SPECIES)
        title_case = np.array([_is_title_case(name) for name in names], bool)
        if not (human | mouse).any():
            mouse = title_case & (self._by_other_name(keys, "mouse") >= 0)
        if 2 * (title_case & mouse).sum() > (human | mouse).sum():
            return "mouse"
        return "mouse" if (mouse & ~human).sum() > (human & ~mouse).sum() else "human"

    def _by_symbol(self, keys: list[str], species: str) -> np.ndarray:
        rows, slots, slot_of_key = _matches(self._upper, keys)
        return self._gather(rows, slots, slot_of_key, species)

    def _by_other_name(self, keys: list[str], species: str) -> np.ndarray:
        rows, slots, slot_of_key = _matches(self._other_names["name"], keys)
        return self._gather(
            positions(self._other_names["gene"].take(rows), self.ids), slots, slot_of_key, species
        )

    def _gather(
        self, genes: np.ndarray, slots: np.ndarray, slot_of_key: np.ndarray, species: str
    ) -> np.ndarray:
        fitting = (genes >= 0) & (self.is_mouse[genes] == (species == "mouse"))
        found = np.full(len(slot_of_key), -1)
        found[slots[fitting]] = genes[fitting]
        return found[slot_of_key]

    @cached_property
    def _other_names(self) -> pa.Table:
        return self._read_names()


def _key(name: str) -> str:
    upper = name.strip().upper()
    return match[0] if (match := _ENSEMBL.search(upper)) else _GENOME_PREFIX.sub("", upper)


def _is_title_case(name: str) -> bool:
    """As mouse symbols are. Human C1orf54 is not."""
    rest = name[1:].replace("orf", "")
    return name[:1].isupper() and rest != rest.upper()


def _only_id(key: str) -> str:
    # The ids of the other species are looked up as they are; its aliases are too loose a link.
    return key if is_ensembl(key) else ""


def _only_respelt(key: str) -> str:
    # Aliases are looser than symbols, so a dash alone is no reason to try them again.
    return "" if key.isascii() else proteins.plain(key)


def _unmangled(key: str) -> str:
    return _MANGLED.sub(lambda match: "-" if match[1] else "", key)


def _without_repeat(key: str) -> str:
    return _unmangled(_REPEAT_SUFFIX.sub("", key))


def _matches(column: pa.Array, keys: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that hold a key, that key's slot, and each key's slot. Hashes the few keys, not the column."""
    wanted = pa.array(keys, pa.string())
    slots = positions(column, wanted)
    rows = np.flatnonzero(slots >= 0)
    return rows, slots[rows], positions(wanted, wanted)

"""Gene names as users write them, resolved to the graph's genes."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schilda.errors import InputError, arg
from schilda.graph import gene_spellings as spellings
from schilda.graph import proteins
from schilda.graph.nodes import positions
from schilda.graph.schema import SPECIES


class SpeciesFacts(NamedTuple):
    """
    modelled: the graph's species whose genes stand for this one's.
    divergence: million years since the two parted (TimeTree 5).
    ensembl: the letters between ENS and G in its gene ids.
    own_symbols: how symbols begin that no other species has, mostly those of its MHC.
    """

    modelled: str
    divergence: int
    ensembl: tuple[str, ...]
    own_symbols: str
    other_names: tuple[str, ...]


SPECIES_FACTS = {
    "human": SpeciesFacts("human", 0, ("",), "HLA[-.]", ("homo sapiens",)),
    "mouse": SpeciesFacts("mouse", 0, ("MUS",), r"H2[-.]|.*\dRIK$", ("mus musculus",)),
    "rat": SpeciesFacts("mouse", 13, ("RNO",), r"RT1[-.]|RGD\d{6}|AABR\d{8}", ("rattus norvegicus",)),
    "macaque": SpeciesFacts(
        "human", 29, ("MMU", "MFA"), "MAMU[-.]|MAFA[-.](?!AS)[A-Z]",
        ("macaca mulatta", "macaca fascicularis", "rhesus", "rhesus macaque", "cynomolgus", "cynomolgus macaque"),
    ),
    "pig": SpeciesFacts("human", 94, ("SSC",), "SLA-", ("sus scrofa", "swine")),
    "dog": SpeciesFacts("human", 94, ("CAF",), "DLA[-.]", ("canis familiaris", "canis lupus familiaris")),
    "cow": SpeciesFacts("human", 94, ("BTA",), "BOLA[-.]", ("bos taurus", "cattle")),
    "zebrafish": SpeciesFacts("human", 429, ("DAR",), "(SI|ZGC|WU|IM):", ("danio rerio",)),
}  # fmt: skip
_BY_NAME = {
    name: species for species, facts in SPECIES_FACTS.items() for name in (species, *facts.other_names)
}
_BY_ENSEMBL = {letters: species for species, facts in SPECIES_FACTS.items() for letters in facts.ensembl}
_OWN_SYMBOL = re.compile(
    "|".join(f"(?P<{name}>{facts.own_symbols})" for name, facts in SPECIES_FACTS.items())
)
# About a third of zebrafish markers are a human symbol with a duplicate's suffix, and next to no mammal's are.
_LEAST_DUPLICATES = 0.1
# Row numbers look like Entrez ids, but they stay below this and leave more of the ids' gaps unexplained.
_MOST_ROWS, _LEAST_KNOWN_NUMBERS = 100_000, 0.9
# A shorter zebrafish symbol is too often an unrelated human gene's alias, as and1 is WDHD1's.
_SHORTEST_FISH_ALIAS = 5

_Step = tuple[Callable[[str], str], Callable[[list[str], str], np.ndarray], str]

# So many names are a matrix's, and not a list of markers.
MANY_NAMES = 5000


def parse_species(species: str) -> str:
    try:
        return _BY_NAME[str(species).strip().casefold()]
    except KeyError:
        raise InputError(
            f"The graph knows {', '.join(SPECIES_FACTS)}, not {species!r}. For another species, give the genes "
            f'as human or mouse symbols and pass {arg("species", "human")} or "mouse".'
        ) from None


def modelled_species(species: str) -> str:
    """The species, human or mouse, whose genes and markers stand for this one's."""
    return SPECIES_FACTS[species].modelled


def other_species(species: str) -> str:
    return SPECIES[1 - SPECIES.index(modelled_species(species))]


def is_ensembl(name: str) -> bool:
    """Whether the name is an id, of Ensembl or Entrez, which tells a reader nothing."""
    if name[:1].isalpha() and "ENS" not in name.upper():  # Most names, which the patterns would only slow.
        return False
    return bool(spellings.ENSEMBL.search(name.upper()) or spellings.entrez_id(name))


class Genes:
    """Genes are addressed by position; -1 stands for none."""

    def __init__(
        self, genes: pa.Table, orthologs: pa.Table, read_table: Callable[[str, list[str]], pa.Table]
    ) -> None:
        self.ids = genes["id"].combine_chunks()
        self._symbols = genes["symbol"].combine_chunks()
        self.upper_symbols = pc.ascii_upper(self._symbols)
        self._orthologs = orthologs
        self._read_table = read_table
        self._latest: tuple[object, np.ndarray] = None, np.empty(0, int)
        self.is_mouse: np.ndarray = pc.equal(genes["species"], "mouse").to_numpy()

    def __len__(self) -> int:
        return len(self.ids)

    def symbol(self, gene: int) -> str:
        return self._symbols[gene].as_py()

    def symbols(self, genes: np.ndarray) -> list[str]:
        return self._symbols.take(genes).to_pylist()

    @cached_property
    def ortholog(self) -> np.ndarray:
        """Each gene's best supported counterpart in the other species; of equals, the first, as IGHA1 before IGHA2."""
        order = np.argsort(-self._orthologs["support"].to_numpy(), kind="stable")[::-1]
        mouse, human = (positions(self._orthologs[side], self.ids)[order] for side in ("mouse", "human"))
        # The spare last slot absorbs, and answers for, position -1.
        best = np.full(len(self) + 1, -1)
        best[mouse], best[human] = human, mouse
        best[-1] = -1
        return best

    def in_species(self, genes: np.ndarray, species: str) -> np.ndarray:
        """The genes themselves, or their orthologs where they belong to the other species."""
        return np.where(self._belong(genes, species), genes, self.ortholog[genes])

    def in_human(self, genes: np.ndarray) -> np.ndarray:
        """The human ortholog where there is one, so that both species' knowledge can be pooled."""
        human = self.in_species(genes, "human")
        return np.where(human >= 0, human, genes)

    def resolve(self, names: Sequence[str], species: str) -> np.ndarray:
        """The genes of the modelled species that these names, of any kind, stand for."""
        if len(names) < MANY_NAMES:
            return self._resolve(names, species)
        # Several kinds of evidence ask for a matrix's genes in turn.
        key, (asked, found) = (tuple(names), species), self._latest
        if key != asked:
            found = self._resolve(names, species)
            self._latest = key, found
        return found.copy()

    def _resolve(self, names: Sequence[str], species: str) -> np.ndarray:
        found = self._by_entrez_id(names, species)
        if found is None:
            found = self._by_keys([spellings.lookup_key(name) for name in names], species)
        # An id may have been retired since it was joined to its symbol.
        joined = [at for at in np.flatnonzero(found < 0).tolist() if "ENS" in names[at].upper()]
        if symbols := {at: symbol for at in joined if (symbol := spellings.symbol_in(names[at]).upper())}:
            found[list(symbols)] = self._by_keys(list(symbols.values()), species)
        return found

    def _by_keys(self, keys: list[str], species: str) -> np.ndarray:
        if species in SPECIES:
            return self._by_own_keys(keys, species)
        modelled = modelled_species(species)
        steps: list[_Step] = [
            (str, self._by_external_name, species),
            (str, self._by_symbol, modelled),
            (spellings.unmangled, self._by_external_name, species),
            (spellings.without_repeat, self._by_external_name, species),
        ]
        found = self._by_steps(steps, keys, np.full(len(keys), -1), modelled)
        # Where these species have no name of their own, they follow the human or mouse one, old or new.
        rest = np.flatnonzero(found < 0).tolist()
        respell = _fish_stem if species == "zebrafish" else str
        found[rest] = self._by_own_keys([respell(keys[at]) for at in rest], modelled)
        return found

    def _by_own_keys(self, keys: list[str], species: str) -> np.ndarray:
        """Try symbols, proteins' names, ids and aliases, then the other species' by way of orthologs."""
        found = self._by_symbol(keys, species)
        # The aliases would mislead here: they give SMN1 for SMA, and CD40LG for IgM.
        for at in np.flatnonzero(found < 0).tolist():
            if genes := proteins.meanings(keys[at], species):
                keys[at] = genes[0].upper() if len(genes) == 1 else ""
        other = other_species(species)
        steps: list[_Step] = [
            (str, self._by_symbol, species),
            (str, self._by_other_name, species),
            (str, self._by_symbol, other),
            (_only_id, self._by_other_name, other),
            (spellings.unmangled, self._by_symbol, species),
            (spellings.unmangled, self._by_other_name, species),
            (spellings.unmangled, self._by_symbol, other),
            # Own symbols only: the stem of a numbered family, such as TRAV1, often leads to a sibling.
            (spellings.without_repeat, self._by_symbol, species),
            (proteins.plain, self._by_symbol, species),
            (_only_respelt, self._by_other_name, species),
        ]
        return self._by_steps(steps, keys, found, species)

    def _by_steps(self, steps: list[_Step], keys: list[str], found: np.ndarray, species: str) -> np.ndarray:
        for respell, look_up, within in steps:
            respelt = {at: respell(keys[at]) for at in np.flatnonzero(found < 0).tolist()}
            if fresh := {at: key for at, key in respelt.items() if key}:
                found[list(fresh)] = self.in_species(look_up(list(fresh.values()), within), species)
        return found

    def _by_entrez_id(self, names: Sequence[str], species: str) -> np.ndarray | None:
        """None unless the names as a whole are this species' Entrez ids."""
        ids = [spellings.entrez_id(name) for name in names] if _mostly_numbers(names) else []
        if not (numbers := [float(number) for number in ids if number]):
            return None
        found = self._by_external_name(ids, species)
        known = (found >= 0).sum() / len(numbers)
        return found if known >= _LEAST_KNOWN_NUMBERS or max(numbers) > _MOST_ROWS else None

    def species_of(self, names: Sequence[str], stated: str | None = None) -> str:
        """Infer the species, or check the stated one. Only Ensembl ids can contradict it."""
        matches = (spellings.ENSEMBL.search(name.upper()) for name in names)
        ids = Counter(_BY_ENSEMBL.get(match[1] or "") for match in matches if match)
        by_id = ids.most_common(1)[0][0] if 2 * ids.total() > len(names) else None
        if stated is None:
            return by_id or self._species_by_entrez_id(names) or self._species_by_symbol(names, ids)
        species = parse_species(stated)
        # People often convert another species' genes to human or mouse ones themselves.
        if by_id not in (None, species) and (species in SPECIES or by_id not in SPECIES):
            raise InputError(
                f"The species is given as {species}, but {ids[by_id]} of the {len(names)} "
                f"gene ids are {by_id} ids. Pass {arg('species', by_id)}, or leave the species out."
            )
        return species

    def _species_by_entrez_id(self, names: Sequence[str]) -> str | None:
        found = {species: self._by_entrez_id(names, species) for species in SPECIES}
        known = {species: (genes >= 0).sum() for species, genes in found.items() if genes is not None}
        return max(known, key=known.__getitem__, default=None)

    def _species_by_symbol(self, names: Sequence[str], ids: Counter[str | None]) -> str:
        """`ids` counts the Ensembl ids among the names, which stand in for genes that have no symbol."""
        symbols = [name if name.isalnum() else spellings.symbol_in(name) for name in names]
        keys = [symbol.upper() for symbol in symbols]
        telling = ids + Counter(match.lastgroup for key in keys if (match := _OWN_SYMBOL.match(key)))
        if telling and (likeliest := telling.most_common(1)[0][0]) and likeliest not in SPECIES:
            return likeliest
        human, mouse = (self._by_symbol(keys, species) >= 0 for species in SPECIES)
        unknown = [keys[at] for at in np.flatnonzero(~(human | mouse)).tolist() if symbols[at].islower()]
        stems = [spellings.without_duplicate_suffix(key) for key in unknown if key.endswith(("A", "B"))]
        if stems and (self._by_symbol(stems, "human") >= 0).sum() >= _LEAST_DUPLICATES * len(names):
            return "zebrafish"
        title_case = np.array([spellings.is_title_case(symbol) for symbol in symbols], bool)
        if not (human | mouse).any():
            mouse = title_case & (self._by_other_name(keys, "mouse") >= 0)
        if 2 * (title_case & mouse).sum() > (human | mouse).sum():
            return "mouse"
        return "mouse" if (mouse & ~human).sum() > (human & ~mouse).sum() else "human"

    def _by_symbol(self, keys: list[str], species: str) -> np.ndarray:
        rows, slots, slot_of_key = _matches(self.upper_symbols, keys)
        return self._gather(rows, slots, slot_of_key, species)

    def _by_other_name(self, keys: list[str], species: str) -> np.ndarray:
        return self._by_table(self._other_names, keys, species)

    def _by_external_name(self, keys: list[str], species: str) -> np.ndarray:
        return self._by_table(self._external_names.filter(pc.field("species") == species), keys, species)

    def _by_table(self, names: pa.Table, keys: list[str], species: str) -> np.ndarray:
        rows, slots, slot_of_key = _matches(names["name"], keys)
        return self._gather(positions(names["gene"].take(rows), self.ids), slots, slot_of_key, species)

    def _gather(
        self, genes: np.ndarray, slots: np.ndarray, slot_of_key: np.ndarray, species: str
    ) -> np.ndarray:
        fitting = self._belong(genes, species)
        found = np.full(len(slot_of_key), -1)
        found[slots[fitting]] = genes[fitting]
        return found[slot_of_key]

    def _belong(self, genes: np.ndarray, species: str) -> np.ndarray:
        return (genes >= 0) & (self.is_mouse[genes] == (modelled_species(species) == "mouse"))

    @cached_property
    def _other_names(self) -> pa.Table:
        return self._read_table("gene_names", ["name", "gene"])

    @cached_property
    def _external_names(self) -> pa.Table:
        return self._read_table("external_names", ["name", "species", "gene"])


def _mostly_numbers(names: Sequence[str]) -> bool:
    """A few numbers among symbols are a spreadsheet's dates."""
    return 2 * sum(name[:1].isdigit() for name in names) > len(names)


def _fish_stem(key: str) -> str:
    return spellings.without_duplicate_suffix(key) if len(key) >= _SHORTEST_FISH_ALIAS else ""


def _only_id(key: str) -> str:
    # The ids of the other species are looked up as they are; its aliases are too loose a link.
    return key if spellings.ENSEMBL.match(key) else ""


def _only_respelt(key: str) -> str:
    # Aliases are looser than symbols, so a dash alone is no reason to try them again.
    return "" if key.isascii() else proteins.plain(key)


def _matches(column: pa.Array, keys: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that hold a key, that key's slot, and each key's slot. Hashes the few keys, not the column."""
    wanted = pa.array(keys, pa.string())
    slots = positions(column, wanted)
    rows = np.flatnonzero(slots >= 0)
    return rows, slots[rows], positions(wanted, wanted)

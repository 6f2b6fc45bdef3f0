"""The one table that every layout of markers is read into, and the checks and ranking that all of them get."""

import logging
from dataclasses import dataclass, field, replace

import numpy as np

from schilda.annotation.markers import Markers
from schilda.annotation.ranking import NONE_UP, Statistics, best_genes, marker_scores
from schilda.errors import InputError, listed
from schilda.io.limits import check_limit
from schilda.io.markers.gene_lists import listed_markers
from schilda.io.tables.gene_dates import repair_date
from schilda.io.tables.table_values import MISSING, Labels

logger = logging.getLogger(__name__)

# The statistics that tell up-regulated genes from the rest.
DIRECTED = frozenset({"log2fc", "fold_change", "score", "auc", "pct_out"})
# Where more of a statistic is missing, the test that made it has failed, and the rest of it is not trusted.
MOST_MISSING = 0.1
# Longer than any gene's name, even joined to its id and its genome.
LONGEST_NAME = 200
NO_GENE_NAMES = "the table's column of genes is empty in its rows"

Values = dict[str, np.ndarray]


@dataclass(frozen=True)
class MarkerRows:
    """A row for each gene in each cluster.

    form: what the table was recognised as.
    values: statistics by role, with NaN where a row lacks one.
    headings: the name of each role's column, for messages.
    is_up: where the table has a column of directions, which rows it calls up-regulated.
    """

    source: str
    form: str
    clusters: Labels
    genes: Labels
    values: Values = field(default_factory=dict)
    headings: dict[str, str] = field(default_factory=dict)
    is_up: np.ndarray | None = None

    def subset(self, rows: np.ndarray) -> "MarkerRows":
        """Every cluster keeps its name, even with no row."""
        return replace(
            self,
            clusters=self.clusters.subset(rows),
            genes=self.genes.subset(rows),
            values={role: column[rows] for role, column in self.values.items()},
            is_up=None,
        )

    def count(self, rows: np.ndarray) -> np.ndarray:
        """How many of these rows each cluster has."""
        return np.bincount(self.clusters.codes[rows], minlength=len(self.clusters.names))


def ranked_markers(rows: MarkerRows) -> Markers:
    _check(rows)
    reasons = _unnamed_clusters(rows)
    no_clusters = _totals_and_units(rows)
    if rows.is_up is not None:
        logger.info("Leaving out %d rows of %s that are not marked as up.", np.sum(~rows.is_up), rows.source)
        marked_down = np.flatnonzero(rows.count(~rows.is_up) > 0)
        reasons = {rows.clusters.names[at]: NONE_UP for at in marked_down} | reasons
    kept = ~rows.genes.where(MISSING) & (True if rows.is_up is None else rows.is_up)
    is_directed = rows.is_up is not None
    rows = rows if kept.all() else rows.subset(kept)
    rank = rows.values.get("rank")
    values = _in_common_units({role: column for role, column in rows.values.items() if role != "rank"})
    rows = replace(rows, values=values)
    if values and not is_directed and DIRECTED.isdisjoint(values):
        logger.warning("%s has no fold changes, so every gene is taken to be up-regulated.", rows.source)

    genes: dict[str, list[str]] = {name: [] for name in rows.clusters.names}
    used: set[str] = set()
    for roles, clusters in _usable_roles(rows).items():
        part = rows if len(clusters) == len(genes) else rows.subset(np.isin(rows.clusters.codes, clusters))
        found = _best(part, roles) if roles else _in_given_order(part, rank if part is rows else None)
        genes |= {name: found[name] for name in (rows.clusters.names[at] for at in clusters)}
        used.update(roles)
    if used:
        headings = ", ".join(rows.headings[role] for role in values if role in used)
        origin = f"{rows.form}; up-regulated genes chosen and ranked on {headings}."
    else:
        origin = f"{rows.form}; genes in the order given."
    genes = {name: found for name, found in genes.items() if found or name not in no_clusters}
    otherwise = NONE_UP if used else "no genes were given"
    return Markers(genes, origin, {name: reasons.get(name, otherwise) for name in genes if not genes[name]})


def _check(rows: MarkerRows) -> None:
    check_limit(len(rows.clusters.names), "clusters", rows.source)
    if len(rows.genes.codes) and MISSING.issuperset(rows.genes.names):
        raise InputError(f"The column of genes in {rows.source} is empty. Check the step that made it.")
    # A stray quotation mark joins the rest of a file into one cell.
    longest = max(rows.genes.names, key=len, default="")
    if rows.values.keys() - {"rank"} and (len(longest) > LONGEST_NAME or longest.count("\n") > 1):
        raise InputError(
            f"{rows.source} has {longest[:40]!r}... where one gene should be. Look for an unclosed "
            "quotation mark there, and give each gene its own row."
        )
    # One such value may be a total. Bonferroni's correction is not always capped, so adjusted ones may exceed 1.
    for role, most in (("p", 1), ("p_adj", np.inf)):
        if role in rows.values and np.sum((rows.values[role] < 0) | (rows.values[role] > most)) > 1:
            raise InputError(
                f"The column {rows.headings[role]!r} of {rows.source} has values outside 0 to 1, so they are not "
                "p values. If they are logarithms, rename or remove the column."
            )


def _unnamed_clusters(rows: MarkerRows) -> dict[str, str]:
    """Those that have statistics and no genes, with that reason."""
    unnamed = rows.genes.where(MISSING)
    if not unnamed.any():
        return {}
    lost = rows.count(unnamed & _has_statistics(rows))
    if lost.any():
        logger.warning("%d rows of %s name no gene, and are left out.", lost.sum(), rows.source)
    return {rows.clusters.names[at]: NO_GENE_NAMES for at in np.flatnonzero(lost)}


def _totals_and_units(rows: MarkerRows) -> set[str]:
    """What stands in the column of clusters in a row of units, or in a last row of totals, which has no gene."""
    codes, names = rows.clusters
    last = rows.subset(np.arange(len(codes))[-1:])
    is_total = (last.genes.where(MISSING) & _has_statistics(last)).any() and np.sum(codes == codes[-1]) == 1
    return {"-", names[codes[-1]]} if is_total and len(names) > 1 else {"-"}


def _has_statistics(rows: MarkerRows) -> np.ndarray:
    filled = np.zeros(len(rows.genes.codes), bool)
    for column in rows.values.values():
        filled |= ~np.isnan(column)
    return filled


def _in_common_units(values: Values) -> Values:
    """Percentages become shares, and fold changes their logarithms."""
    detection = {role: values[role] for role in ("pct_in", "pct_out") if role in values}
    # A lone value above 1 is a total or a slip, and does not set the scale.
    is_percent = any(np.count_nonzero(column > 1) >= min(len(column), 2) for column in detection.values())
    whole = 100 if is_percent else 1
    values = values | {
        role: np.where(each <= whole, each / whole, np.nan) for role, each in detection.items()
    }
    ratios = values.get("fold_change")
    # Only a logarithm lies between -1 and 0. Some programs write a halving as -2.
    if ratios is not None and not np.any((ratios > -1) & (ratios < 0)):
        with np.errstate(divide="ignore", invalid="ignore"):
            values["fold_change"] = np.where(ratios < 0, -1, 1) * np.log2(np.abs(ratios))
    return values


def _usable_roles(rows: MarkerRows) -> dict[tuple[str, ...], list[int]]:
    """The clusters, by the statistics that they can be ranked on. What is missing is reported."""
    names, gaps = rows.clusters.names, {role: np.isnan(column) for role, column in rows.values.items()}
    if not any(gap.any() for gap in gaps.values()):
        return {tuple(rows.values): list(range(len(names)))}
    # A row with no statistic at all is a gene that was not reported for this cluster.
    filled = _has_statistics(rows)
    sizes, missing = rows.count(filled), {role: rows.count(filled & gap) for role, gap in gaps.items()}
    by_roles: dict[tuple[str, ...], list[int]] = {}
    for at, size in enumerate(sizes):
        roles = _trusted({role: counts[at] / size for role, counts in missing.items()}) if size else ()
        by_roles.setdefault(roles, []).append(at)
    for roles, clusters in by_roles.items():
        _report_gaps(
            rows, roles, clusters, {role: counts[clusters].sum() for role, counts in missing.items()}
        )
    return by_roles


def _trusted(missing: dict[str, float]) -> tuple[str, ...]:
    """The roles to rank one cluster on, given the share of its rows that lack each."""
    sound = [role for role, share in missing.items() if share <= MOST_MISSING]
    # Tests leave p out for genes that they filtered. A gap in the only direction may mean the same.
    partial = {"p", "p_adj"} | (set() if DIRECTED.intersection(sound) else DIRECTED)
    roles = [role for role, share in missing.items() if role in sound or (share < 1 and role in partial)]
    if "score" in roles and "log2fc" in missing and "log2fc" not in roles:
        # Fold changes fail on scaled values, in which every gene also counts as detected.
        roles = [role for role in roles if role not in ("pct_in", "pct_out")]
    return tuple(roles)


def _report_gaps(rows: MarkerRows, roles: tuple[str, ...], clusters: list[int], gaps: dict[str, int]) -> None:
    if not rows.count(np.ones(len(rows.genes.codes), bool))[clusters].any():
        return
    names = listed((rows.clusters.names[at] for at in clusters), 5)
    if unused := [rows.headings[role] for role in gaps if role not in roles and (gaps[role] or not roles)]:
        used = ", ".join(rows.headings[role] for role in roles)
        instead = f"ranked on {used}" if roles else "taken in the order given"
        assumed = "" if DIRECTED.intersection(roles) else ", and all are taken to be up-regulated"
        logger.warning(
            "%s lacks values of %s for the clusters %s, so their genes are %s%s.",
            *(rows.source, listed(unused), names, instead, assumed),
        )
    for role in roles:
        if gaps[role]:
            logger.warning(
                "%d rows of %s have no %r, so they may be left out.",
                gaps[role],
                rows.source,
                rows.headings[role],
            )


def _best(rows: MarkerRows, roles: tuple[str, ...]) -> dict[str, list[str]]:
    values = {"log2fc" if role == "fold_change" else role: rows.values[role] for role in roles}
    genes = rows.genes.renamed([gene if gene.isalnum() else repair_date(gene) for gene in rows.genes.names])
    scores = np.broadcast_to(marker_scores(Statistics(**values)), len(genes.codes))
    return best_genes(rows.clusters.names, genes.names, rows.clusters.codes, genes.codes, scores)


def _in_given_order(rows: MarkerRows, rank: np.ndarray | None) -> dict[str, list[str]]:
    codes, names = rows.clusters
    order = np.lexsort((codes,) if rank is None else (rank, codes))
    edges = np.searchsorted(codes[order], np.arange(len(names) + 1)).tolist()
    cells = rows.genes.subset(order).cells()
    return listed_markers({name: cells[edges[at] : edges[at + 1]] for at, name in enumerate(names)}, "").genes

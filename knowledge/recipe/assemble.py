"""From the sources to the tables of one graph."""

from collections.abc import Callable, Collection, Mapping

import pandas as pd

from knowledge.recipe import (
    cellmarker,
    consensus,
    derived_edges,
    msigdb,
    ontologies,
    organs,
    written,
    zebrafish,
)
from knowledge.recipe.carriers import Carriers
from knowledge.recipe.genes import Genes
from knowledge.recipe.materials import Materials, Tables
from knowledge.recipe.ontologies import Ontology
from knowledge.recipe.orthologs import other_species_names
from knowledge.recipe.positions import gene_positions
from knowledge.recipe.same_types import chosen_terms, merge_same_types
from schilda.build.tables import stack
from schilda.progress import track

# The model-labelled tables come first, as they are the ones that can fail their checks.
READERS: dict[str, Callable[[Materials], Tables]] = {
    "schilda": written.read,
    "organs": organs.read,
    "cellconsensus": consensus.read,
    "cellmarker": cellmarker.read,
    "msigdb_c8": msigdb.cell_type_signatures,
    "go": msigdb.biological_processes,
    "reactome": msigdb.reactome_pathways,
}
OPTIONAL = [*READERS, "ncbi", "orthologs", "zebrafish"]


def gather(carriers: Carriers, sources: Mapping[str, Mapping[str, str]]) -> Materials:
    cell_types, tissues = (
        Ontology.read(carriers, sources[id_]["release"]) for id_ in ("cell_ontology", "uberon")
    )
    return Materials(carriers, cell_types, tissues, Genes.read(carriers))


def assemble(materials: Materials, without: Collection[str] = ()) -> Tables:
    wanted = [source for source in READERS if source not in without]
    parts = {source: READERS[source](materials) for source in track(wanted, "Reading sources")}
    chosen = chosen_terms(materials.cell_types)
    parts = {
        source: merge_same_types(tables, chosen, materials.cell_types) for source, tables in parts.items()
    }
    _add_derived_edges(parts)
    if "orthologs" not in without:
        parts["orthologs"] = {
            "ortholog_of": materials.genes.orthologs,
            "external_names": other_species_names(
                materials.carriers, materials.genes.current, materials.genes.orthologs
            ),
        }
    genes = materials.genes.nodes(_values(parts, "gene", "partner", "mouse", "human"))
    parts["gencode"] = {
        "genes": genes,
        "gene_names": materials.genes.ensembl_ids(genes["id"]),
        "gene_positions": gene_positions(materials.carriers, genes),
    }
    if "ncbi" not in without:
        parts["ncbi"] = {
            "gene_names": materials.genes.other_symbols(genes["id"]),
            "external_names": materials.genes.entrez_ids(genes["id"]),
        }
    if not {"orthologs", "zebrafish"} & set(without):
        fish = zebrafish.read(materials, stack({name: parts[name] for name in parts.keys() - READERS.keys()}))
        parts["zebrafish"] = merge_same_types(fish, chosen, materials.cell_types)
    tissues = _values(parts, "tissue") | ontologies.sampled_tissues(materials.carriers)
    parts["cell_ontology"] = ontologies.cell_type_tables(materials.cell_types)
    parts["uberon"] = ontologies.tissue_tables(materials.tissues, tissues)
    return stack(parts)


def _add_derived_edges(parts: Mapping[str, Tables]) -> None:
    members = [tables["participates_in"] for tables in parts.values() if "participates_in" in tables]
    pathways = pd.concat(members) if members else pd.DataFrame(columns=["gene", "pathway"])
    for source in parts.keys() & {"schilda", "cellconsensus"}:
        markers = parts[source]["marker_of"].query("species == 'human' and weight > 0")
        parts[source]["has_activity_in"] = derived_edges.activity_from_markers(markers, pathways)
        parts[source]["coexpressed_in"] = derived_edges.coexpression_from_markers(markers)


def _values(parts: Mapping[str, Tables], *columns: str) -> set[str]:
    frames = [frame for tables in parts.values() for frame in tables.values()]
    return {
        value for frame in frames for column in columns if column in frame for value in frame[column].unique()
    }

"""From the sources to the tables of one graph."""

from collections.abc import Callable, Collection, Mapping

import pandas as pd

from knowledge.recipe import cellmarker, consensus, hpa, msigdb, ontologies, organs, pegasus, uhaf, written
from knowledge.recipe.carriers import Carriers
from knowledge.recipe.genes import Genes
from knowledge.recipe.materials import Materials, Tables
from knowledge.recipe.ontologies import Ontology
from knowledge.recipe.positions import gene_positions
from schilda.build import profiles
from schilda.build.tables import stack
from schilda.progress import track

# The model-labelled tables come first, as they are the ones that can fail their checks.
READERS: dict[str, Callable[[Materials], Tables]] = {
    "schilda": written.read,
    "organs": organs.read,
    "cellconsensus": consensus.read,
    "cellmarker": cellmarker.read,
    "hpa": hpa.read,
    "msigdb_c8": msigdb.cell_type_signatures,
    "pegasus": pegasus.read,
    "uhaf": uhaf.read,
    "go": msigdb.biological_processes,
    "reactome": msigdb.reactome_pathways,
}
OPTIONAL = [*READERS, "ncbi", "orthologs"]


def gather(carriers: Carriers, sources: Mapping[str, Mapping[str, str]]) -> Materials:
    cell_types, tissues = (
        Ontology.read(carriers, sources[id_]["release"]) for id_ in ("cell_ontology", "uberon")
    )
    return Materials(carriers, cell_types, tissues, Genes.read(carriers))


def assemble(materials: Materials, without: Collection[str] = ()) -> Tables:
    wanted = [source for source in READERS if source not in without]
    parts = {source: READERS[source](materials) for source in track(wanted, "Reading sources")}
    _add_derived_edges(parts, materials)
    if "orthologs" not in without:
        parts["orthologs"] = {"ortholog_of": materials.genes.orthologs}
    genes = materials.genes.nodes(_values(parts, "gene", "partner", "mouse", "human"))
    tissues = _values(parts, "tissue") | ontologies.sampled_tissues(materials.carriers)
    parts["gencode"] = {
        "genes": genes,
        "gene_names": materials.genes.ensembl_ids(genes["id"]),
        "gene_positions": gene_positions(materials.carriers, genes),
    }
    if "ncbi" not in without:
        parts["ncbi"] = {"gene_names": materials.genes.other_symbols(genes["id"])}
    parts["cell_ontology"] = ontologies.cell_type_tables(materials.cell_types)
    parts["uberon"] = ontologies.tissue_tables(materials.tissues, tissues)
    return stack(parts)


def _add_derived_edges(parts: Mapping[str, Tables], materials: Materials) -> None:
    members = [tables["participates_in"] for tables in parts.values() if "participates_in" in tables]
    pathways = pd.concat(members) if members else pd.DataFrame(columns=["gene", "pathway"])
    if "hpa" in parts:
        types = materials.mapping("hpa")["cell_type"]
        expression = hpa.expression(materials).T.groupby(types).mean().T
        parts["hpa"]["has_activity_in"] = profiles.activity_from_expression(expression, pathways)
        parts["hpa"]["coexpressed_in"] = profiles.coexpression_from_expression(expression)
    for source in parts.keys() & {"schilda", "cellconsensus"}:
        markers = parts[source]["marker_of"].query("species == 'human' and weight > 0")
        parts[source]["has_activity_in"] = profiles.activity_from_markers(markers, pathways)
        parts[source]["coexpressed_in"] = profiles.coexpression_from_markers(markers)


def _values(parts: Mapping[str, Tables], *columns: str) -> set[str]:
    frames = [frame for tables in parts.values() for frame in tables.values()]
    return {
        value for frame in frames for column in columns if column in frame for value in frame[column].unique()
    }

"""The forms that marker tables come in, as data: which column names play which role.

Names are matched whatever their case, spaces and punctuation. Of a role's names, the earlier wins.
"""

from dataclasses import dataclass, field, fields

from schilda.annotation.ranking import Statistics

Roles = dict[str, tuple[str, ...]]

STATISTICS = tuple(statistic.name for statistic in fields(Statistics))
ROLES = ("cluster", "gene", *STATISTICS, "rank")


@dataclass(frozen=True)
class Form:
    """
    roles: role to column names.
    pairwise: role to the start of the names of columns, one for each other cluster, which are averaged.
    natural_log: whether its fold changes are to base e.
    """

    name: str
    roles: Roles
    pairwise: dict[str, str] = field(default_factory=dict)
    natural_log: bool = False


_SEURAT: Roles = {
    "cluster": ("cluster",),
    "gene": ("gene",),
    "pct_in": ("pct.1",),
    "pct_out": ("pct.2",),
    "p": ("p_val",),
    "p_adj": ("p_val_adj",),
    "auc": ("myAUC",),
}

# A row for each gene in each cluster, or for each gene where a table holds one cluster.
LONG_FORMS = (
    Form("Seurat", _SEURAT | {"log2fc": ("avg_log2FC", "avg_diff")}),
    Form("Seurat 3", _SEURAT | {"log2fc": ("avg_logFC",)}, natural_log=True),
    Form(
        "scanpy",
        {
            "cluster": ("group",),
            "gene": ("names",),
            "log2fc": ("logfoldchanges",),
            "pct_in": ("pct_nz_group", "pts"),
            "pct_out": ("pct_nz_reference", "pts_rest"),
            "p": ("pvals",),
            "p_adj": ("pvals_adj",),
            "score": ("scores",),
        },
    ),
    Form(
        "presto",
        {
            "cluster": ("group",),
            "gene": ("feature",),
            "log2fc": ("logFC",),
            "pct_in": ("pct_in",),
            "pct_out": ("pct_out",),
            "p": ("pval",),
            "p_adj": ("padj",),
            "auc": ("auc",),
        },
        natural_log=True,
    ),
    # The summary is of whichever one comparison was the most significant, so the average serves better.
    Form(
        "scran findMarkers",
        {"log2fc": ("summary.logFC",), "auc": ("summary.AUC",), "p": ("p.value",), "p_adj": ("FDR",)},
        pairwise={"log2fc": "logFC.", "auc": "AUC."},
    ),
    Form(
        "scran scoreMarkers",
        {
            "log2fc": ("mean.logFC.cohen",),
            "pct_in": ("self.detected",),
            "pct_out": ("other.detected",),
            "auc": ("mean.AUC",),
        },
    ),
)

# What people call the columns. These fill the roles that a table's own form leaves open.
USUAL_NAMES: Roles = {
    "cluster": (
        *("cluster", "clusters", "cluster id", "cluster name", "cluster number", "seurat_clusters", "group"),
        *("leiden", "louvain", "ident", "identity", "cell type", "Broad.cell.type", "population"),
    ),
    "gene": (
        *(
            "gene",
            "genes",
            "gene symbol",
            "gene symbols",
            "symbol",
            "gene name",
            "gene names",
            "feature name",
        ),
        *("gene_short_name", "names", "feature", "features", "marker", "markers", "marker gene"),
        *("marker genes", "top markers", "top genes", "gene list", "gene id", "gene ids", "feature id"),
        *("ensembl", "ensembl id", "ensembl_gene_id"),
    ),
    "log2fc": ("log2fc", "log2 fold change", "log fold change", "avg log2 fold change", "lfc"),
    "p": ("p",),
    "p_adj": ("p_adj", "adj.P.Val", "adjusted p value", "p.adjust", "q value", "qval"),
    "score": ("score", "z", "z score"),
    "rank": ("rank",),
}

# Columns for each cluster, named after it: the roles' names here are how those columns' names end.
WIDE_FORMS = (
    Form(
        "Cell Ranger",
        {
            "log2fc": ("Log2 fold change",),
            "p_adj": ("Adjusted p value",),
            "mean": ("Mean Counts", "Mean UMI Counts", "UMI counts/cell"),
        },
    ),
    # Loupe's p values are already adjusted.
    Form("Loupe", {"log2fc": ("Log2 Fold Change",), "p_adj": ("P-Value",), "mean": ("Average",)}),
    Form(
        "scanpy wide",
        {
            "gene": ("names", "n"),
            "log2fc": ("logfoldchanges", "l"),
            "p": ("pvals", "p"),
            "p_adj": ("pvals_adj",),
            "score": ("scores", "s"),
        },
    ),
)

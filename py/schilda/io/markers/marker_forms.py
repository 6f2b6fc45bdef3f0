"""The forms that marker tables come in, as data: which column names play which role.

Names are matched whatever their case, spaces and punctuation. Of a role's names, the earlier wins.
"""

from dataclasses import dataclass, field, fields

from schilda.annotation.ranking import Statistics

Roles = dict[str, tuple[str, ...]]

STATISTICS = (*(statistic.name for statistic in fields(Statistics)), "fold_change")
ROLES = ("cluster", "gene", *STATISTICS, "rank", "direction")


@dataclass(frozen=True)
class Form:
    """
    roles: role to column names.
    pairwise: role to the start of the names of columns, one for each other cluster, which are averaged.
    natural_log: whether its fold changes are to base e.
    from_python: whether its row names are as pandas leaves them, which unlike R's may repeat.
    """

    name: str
    roles: Roles
    pairwise: dict[str, str] = field(default_factory=dict)
    natural_log: bool = False
    from_python: bool = False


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
    Form(
        "scvi-tools",
        {
            "cluster": ("group1", "comparison"),
            "log2fc": ("lfc_mean", "lfc_median"),
            "pct_in": ("non_zeros_proportion1",),
            "pct_out": ("non_zeros_proportion2",),
            "score": ("bayes_factor",),
        },
        from_python=True,
    ),
    # Its score already weighs specificity by detection.
    Form(
        "monocle3",
        {
            "cluster": ("cell_group",),
            "gene": ("gene_short_name", "gene_id"),
            "p": ("marker_test_p_value",),
            "p_adj": ("marker_test_q_value",),
            "score": ("marker_score",),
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
        *("marker genes", "top markers", "top genes", "gene list", "marker list"),
        *(
            "positive markers",
            "up genes",
            "upregulated genes",
            "hgnc_symbol",
            "mgi_symbol",
            "external_gene_name",
        ),
        *("gene id", "gene ids", "feature id", "ensembl", "ensembl id", "ensembl_gene_id"),
        *("entrez", "entrez id", "entrez gene id"),
    ),
    "log2fc": ("log2fc", "log2 fold change", "log fold change", "avg log2 fold change", "lfc"),
    "fold_change": ("fold change", "fc", "avg fc", "fold enrichment"),
    "pct_in": ("percentage",),
    "pct_out": ("percentage_other",),
    "p": ("p", "p values"),
    "p_adj": (
        *("p_adj", "adj.P.Val", "adjusted p value", "adj p value", "p.adjust", "p value adj", "p values adj"),
        *("q value", "qval", "mwu_qval"),
    ),
    "auc": ("auroc",),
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

# Any name above, before or after that of a cluster or a condition: "2_log2fc", "stim_pct.1", "padj (B cells)".
ANY_WIDE_FORM = Form(
    "",
    {
        role: tuple(
            name
            for roles in (USUAL_NAMES, *(form.roles for form in LONG_FORMS))
            for name in roles.get(role, ())
        )
        for role in ("gene", *STATISTICS)
    },
)
# FindConservedMarkers adds these to the columns of each condition.
CONSERVED_MARKS = ("max_pval", "minimump_p_val")

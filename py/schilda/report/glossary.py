"""The report's terms, for a reader who has not seen the manual. The page lists those that it uses."""

STATUSES = {
    "confident": "The confidence is high enough that the label will rarely need changing.",
    "uncertain": "This is the best label, but its confidence is too low to rely on without a look.",
    "mixed": "Two cell types are present: as doublets, or as separate cells that were clustered together.",
    "unknown": "The markers fit no cell type, or show only a state such as stress or low quality.",
    "failed": "The request to the language model broke, so the label is the knowledge graph's alone.",
    "corrected": "A person replaced the label. It has no confidence.",
    "confirmed": "A person accepted the label.",
}
STATES = {
    "cycling": "Genes of cell division are raised.",
    "stressed": "Heat-shock and immediate early genes are raised, often from dissociation.",
    "interferon response": "Interferon-stimulated genes are raised.",
    "hypoxic": "Genes of the response to low oxygen are raised.",
    "low quality": "The cells look damaged, or like empty droplets.",
    "doublet": "Single barcodes express the genes of two cell types.",
    "one sample": "Nearly all its cells are of one sample, so it may be a batch effect or that sample's own.",
    "possibly malignant": "It could be the tumour, and its copy number cannot settle that.",
}
EVIDENCE = {
    "Confidence": "The probability that an expert's label would be this term, or a broader or narrower one.",
    "Canonical": "Well-known markers of the labelled type, whether or not this cluster has them. A percentage "
    "is the share of the cluster's cells in which the gene was detected.",
    "Supporting": "The cluster's markers that speak for the label, the most telling first. They decided it.",
    "Second type": "The markers that speak for the other type of a mixed cluster.",
    "Against": "The cluster's markers that the labelled type should not express.",
    "Missing": "Usual markers of the labelled type that this cluster lacks.",
    "Unexplained": "Leading markers of the cluster that the label does not account for.",
    "Resembles": "The normal type that a malignant cluster's markers fit best.",
    "Copy number": "Gains and losses of chromosome arms, inferred from expression. They suggest malignant cells.",
    "In general": "What tells this type from its relatives in the literature. It is no finding about this cluster.",
    "Runner-up": "The likeliest type that would contradict the label.",
    "Other terms": "Further candidates. Each number is the knowledge graph's probability of exactly that term.",
    "Lineages": "The major types that were considered, with the graph's probability of each.",
    "Ontology": "The Cell Ontology's terms from the broadest down to the label.",
    "Pathways": "Pathways that several of the markers share, and that are active in the type.",
    "AUCell": "The analyst's gene sets that are active in the cluster, in standard deviations above other cells.",
    "Co-expressed": "Pairs of the cluster's markers that are known to vary together in this lineage.",
    "Citations": "Papers that name a supporting gene as a marker of the type or its lineage.",
    "Unresolved": "Markers whose names were not recognised as genes.",
    "Only in": "The sample that nearly all the cluster's cells come from.",
    "Named": "The language model's own words for the cluster.",
}
TERMS = STATUSES | STATES | EVIDENCE

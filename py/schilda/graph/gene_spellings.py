"""What pipelines add to a gene's name, and how to take it off again."""

import re

ENSEMBL = re.compile(r"ENS([A-Z]{3})?G\d{11}")
_GENOME_PREFIX = re.compile(
    r"^(GRC[HMZ]\d\d|HG(19|38)|MM(9|10|39)|DANRER\d+|MRATBN7|RNOR_?6|MMUL_?10|SSCROFA11|CANFAM\d|HUMAN|MOUSE)"
    # A release, patch or build option: GRCh38-1.2.0_premrna_, GRCh38.p13_, mm10-2020-A___.
    r"([-_.]?(\d+(\.\d+)+|20\d\d[-_.]A|P\d\d|PREMRNA)|\.\d)*[-_.]+",
    re.IGNORECASE,
)
_JOINED_ID = re.compile(
    rf"[-_.:|,;/\s(\[]*{ENSEMBL.pattern}(\.\d+(?![A-Z\d]))?[-_.:|,;/\s)\]]*|\|\d+$| \(\d+\)$", re.IGNORECASE
)
# A column of whole numbers with a gap in it is read as floats.
_NUMBER = re.compile(r"(\d+)(\.0)?", re.ASCII)
_REPEAT_SUFFIX = re.compile(r"[-._]\d$")
# R's make.names puts an X before a digit and a dot for a dash; Seurat and others swap dash and underscore.
_MANGLED = re.compile(r"^X(?=\d{4})|([._])")
# Zebrafish has two or more copies of many genes: sox9a and sox9b, mpeg1.1, cd4-1, fabp1b.2.
_DUPLICATE_SUFFIX = re.compile(r"[AB]?([.-]\d+)?$")


def symbol_in(name: str) -> str:
    """The name without a genome's prefix or a joined id, in its own letter case."""
    return _JOINED_ID.sub("", _GENOME_PREFIX.sub("", name.strip()))


def lookup_key(name: str) -> str:
    """The Ensembl id that the name holds, or else its symbol, in upper case."""
    upper = name.strip().upper()
    if upper.isalnum() and "ENS" not in upper:  # Most names, which the patterns would only slow.
        return upper
    return match[0] if (match := ENSEMBL.search(upper)) else symbol_in(upper)


def entrez_id(name: str) -> str:
    """The name as an Entrez id, or "" if it is no whole number."""
    return match[1] if (match := _NUMBER.fullmatch(name.strip())) else ""


def is_title_case(symbol: str) -> bool:
    """As mouse symbols are. Human C1orf54 is not."""
    rest = symbol[1:].replace("orf", "")
    return symbol[:1].isupper() and rest != rest.upper()


def unmangled(key: str) -> str:
    return _MANGLED.sub(lambda match: "-" if match[1] else "", key)


def without_repeat(key: str) -> str:
    return unmangled(_REPEAT_SUFFIX.sub("", key))


def without_duplicate_suffix(key: str) -> str:
    return _DUPLICATE_SUFFIX.sub("", key, count=1)

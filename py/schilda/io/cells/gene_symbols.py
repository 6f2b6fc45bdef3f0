"""Symbols for genes that a matrix names by numbers or by ids that the graph lacks."""

import logging
import re

import pandas as pd

from schilda.io.tables.table_files import name_key

logger = logging.getLogger(__name__)

_SYMBOL_COLUMN = re.compile(
    r"(gene|hgnc|mgi|feature)?symbols?|(gene|feature)(short)?names?|genes?|features?|names?"
)
# Human and mouse Ensembl ids are more exact than symbols, so they stay.
_OTHER_ID = r"(?!ENSG|ENSMUSG)(\d+|[A-Za-z_.:-]*\d{5,}(\.\d+)?|(?i:gene|feature|var)[ _-]?\d+)"


def with_symbols(features: pd.DataFrame) -> pd.DataFrame:
    """Of genes that share a symbol, the first takes it. One with no symbol keeps its id."""
    columns = [name for name in features if _SYMBOL_COLUMN.fullmatch(name_key(str(name)))]
    if not columns or not _are_ids(ids := features.index.astype(str)):
        return features
    for name in sorted(columns, key=lambda name: "symbol" not in name.lower()):
        symbols = pd.Index(features[name].astype(object).fillna("").astype(str))
        if not _are_ids(symbols):
            logger.info("Naming the genes by the column %r of var.", name)
            return features.set_axis(symbols.where((symbols != "") & ~symbols.duplicated(), ids))
    return features


def _are_ids(names: pd.Index) -> bool:
    return 2 * names.str.fullmatch(_OTHER_ID).sum() > len(names)

"""What a cluster is going through, kept apart from what it is.

The gene sets are model-labelled. Mouse genes are matched by their upper-cased symbol or ortholog.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schilda.graph.genes import Genes


@dataclass(frozen=True)
class Programme:
    """
    genes: a pattern of upper-case symbols.
    weight: how much its genes count towards a label.
    state: reported when at least `share` of a cluster's leading markers belong to it.
    """

    genes: str
    weight: float
    state: str | None = None
    share: float = 0.25


def _any_of(patterns: str) -> str:
    return "|".join(patterns.split())


PROGRAMMES = (
    # Naive lymphocytes are healthy and still led by these, so they signal no state.
    Programme(
        _any_of(r"RP([LS]\d+[ALXY]{0,2}\d?|LP\d|SA)(P\d+|-.+|RT)? FAU UBA52 EEF1A1 EEF1B2 TPT1"),
        0,
    ),
    Programme(
        _any_of(
            r"ACTB ACTG1 GAPDH B2M TMSB4X TMSB10 XIST TSIX DDX3Y EIF2S3Y KDM5D UTY ERDR1[XY]? MALAT1 NEAT1"
        ),
        0,
    ),
    Programme(
        _any_of(
            r"MT-.+ MTRNR2L\d+ MT(ND|CO|ATP|CYB)\d?L?P\d+ GM42418 AY036118 RN45S RN18S.*"
            r" ND[1-6]L? CYTB ATP[68] COX3 RNR[12] RNA(18|28|45)SN?\d"
        ),
        0,
        "low quality",
        0.3,
    ),
    Programme(
        _any_of(
            r"""FOS FOSB JUN JUNB JUND EGR1 ATF3 IER2 IER3 DUSP1 ZFP36 BTG2 PPP1R15A NR4A1 SOCS3 GADD45B DDIT3
            HSPA1A HSPA1B HSPA6 HSPA8 HSPB1 HSPD1 HSPE1 HSPH1 HSP90AA1 HSP90AB1 DNAJA1 DNAJB1 DNAJB4 BAG3 UBC"""
        ),
        0,
        "stressed",
    ),
    # Some types are defined by these two, so they count a little.
    Programme(
        _any_of(
            r"""MKI67 TOP2A STMN1 PCLAF TYMS UBE2C BIRC5 CDK1 CENP[AEFMUW] NUSAP1 ASPM PTTG1 TPX2 RRM2 CCNA2 CCNB[12]
            CDC20 CDKN3 CDCA[358] CKS1B CKS2 HMGB2 HMGN2 H4C3 H2AZ1 H2AX H1-5 KPNA2
            H2AC(4|1[1-7]|2[0-4]) H3C[23] H1-[13] TUBA1B TUBB SMC[24] PCNA MCM[2-7] TK1
            ZWINT GTSE1 PRC1 KIF(11|23|2C) AURK[AB] PLK1 DLGAP5 HMMR CLSPN MAD2L1 SPC2[45] NUF2 NDC80 ANLN DUT"""
        ),
        0.25,
        "cycling",
        0.2,
    ),
    Programme(
        _any_of(
            r"""ISG15 ISG20 IFIT[1235] IFIT[13]B IFI6 IFI44 IFI44L MX[12] OAS[123] OASL[12]? OAS1A RSAD2 HERC5 XAF1
            USP18 CMPK2 STAT1 EPSTI1 EIF2AK2 SAMD9L DDX60 IFIH1 RIGI RTP4 LY6E PLSCR1 IFI35 TRIM22 PARP9"""
        ),
        0.25,
        "interferon response",
    ),
)
LEADING = 20
_ANY = re.compile("|".join(f"(?P<p{number}>{p.genes})" for number, p in enumerate(PROGRAMMES)))
# The last entry serves genes of no programme, which are numbered -1.
WEIGHTS = np.array([programme.weight for programme in PROGRAMMES] + [1], np.float32)


def programmes_of(symbols: Sequence[str] | pa.Array) -> np.ndarray:
    """The position in PROGRAMMES of each gene, or -1."""
    upper, found = pc.ascii_upper(pa.array(symbols, pa.string())), np.full(len(symbols), -1)
    # Arrow sifts many names faster than `re`, which then tells the few apart.
    rows = np.flatnonzero(pc.match_substring_regex(upper, f"^({_ANY.pattern})$"))
    matches = map(_ANY.fullmatch, upper.take(rows).to_pylist())
    found[rows] = [int(str(match and match.lastgroup)[1:]) for match in matches]
    return found


@lru_cache(2)
def programmes_in(genes: Genes) -> np.ndarray:
    """Of each of the graph's genes, going by its own symbol and its human one. A last -1 serves "no gene"."""
    own = programmes_of(genes.upper_symbols)
    return np.append(np.maximum(own, own[genes.in_human(np.arange(len(genes)))]), -1)


def weights_of(genes: Genes) -> np.ndarray:
    """How much each of the graph's genes counts towards a label."""
    return WEIGHTS[programmes_in(genes)[:-1]]


def describe(programmes: np.ndarray, listed: np.ndarray) -> list[str]:
    """Each cluster's states, from the programmes of its markers (clusters by rank) and their number."""
    leading = np.minimum(listed, LEADING)
    found = [
        np.where(
            (programmes[:, :LEADING] == number).sum(axis=1) >= np.maximum(p.share * leading, 3), p.state, ""
        )
        for number, p in enumerate(PROGRAMMES)
        if p.state
    ]
    return ["; ".join(filter(None, states)) for states in np.transpose(found).tolist()]

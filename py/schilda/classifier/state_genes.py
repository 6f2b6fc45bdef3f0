"""Genes that follow a cell's conditions and handling, and so say little about its type.

The lists are model-labelled. They are far wider than those that name a cluster's state, since every gene
that a stimulus raises could pass for a new type's marker. Older symbols and mouse genes are included.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schilda.classifier.alignment import species_of
from schilda.graph.genes import Genes, is_ensembl

INTERFERON = r"""ISG\d+ IFI\d+.* IFIT.* IFIH1 MX[12] OAS.* RSAD2 HERC[56] XAF1 USP18 CMPK2 STAT[12] IRF[179] EPSTI1
    EIF2AK2 SAMD9L? DDX58 DDX60L? RIGI RTP4 LY6[AE] BST2 PLSCR1 TNFSF10 TNFSF13B GBP\d+ APOBEC3[AB] APOL[1-6]
    NT5C3A? UBE2L6 PSMB(8|9|10) PSME[12] TAP[12] PARP(9|1[024]) DTX3L SP1[01]0 TRIM(22|25|30A) RNF213 LAP3 NMI
    WARS1? IDO1 TYMP SAT1 MYL12A CHMP5 PHF11 ZBP1 IIGP1 IRGM\d? IGTP SLFN\d+ SIGLEC1 SERPING1 LGALS3BP LGALS9
    VAMP5 FAM26F CALHM6 NCOA7 GMPR HES4 DEFB1 DYNLT1 RABGAP1L NAPA SPATS2L CD274 GCH1 B2M HLA-[ABCEF] H2-[KDQT]\d+"""
INFLAMMATION = r"""CCL([23478]|20|[34]L\d) CXCL([123589]|1[01]) IL8 IL1[AB] IL1RN IL6 TNF TNFAIP[236] IFN[ABG]\d*
    NFKBI[AZ] NFKB[12] REL BIRC3 BCL2A1.? SOD2 PTGS2 ICAM1 NAMPT G0S2 PLAUR SERPINB[29] EREG AREG THBS1 INHBA
    CD69 CD83 MIR155HG ACOD1 IRG1 SAA[123] LCN2 MARCKS(L1)? C15ORF48 NINJ1 MMP[19] PIM[13] CREM SRGN
    S100A(8|9|12)"""
# Of time in culture, and of lipid, iron or debris taken up.
CULTURE = r"FTH1 FTL1? TIMP1 CD63 CTS[BDL] CTSL1 ANXA5 TXN PLA2G7 SPP1 FABP5 HMOX1 SQSTM1 SDS MT[12][A-X]?"
STRESS = r"""FOS(B|L[12])? JUN[BD]? EGR[123] ATF[34] IER[235] DUSP[125] ZFP36 BTG[12] PPP1R15A NR4A[123] SOCS[13]
    GADD45[ABG] DDIT[34] KLF6 CDKN1A RGS[12] TSC22D3 FKBP5 TXNIP HSP(A1[AB]|A[568]|B1|D1|E1|H1|90A[AB]1) DNAJ[AB][14]
    BAG3 UB[BC] CACYBP"""
HYPOXIA = r"LDHA ENO1 PGK1 GAPDH TPI1 ALDOA PKM2? MIF BNIP3L? NDRG1 SLC2A[13] VEGFA ADM HILPDA"
# Of the protocol, the donor's sex and the counting of reads.
TECHNICAL = r"""RP([LS]\d+[ALXY]{0,2}\d?|LP\d|SA)(P\d+|-.+|RT)? EEF1A1 TPT1 MT-.+ MTRNR2L\d+ MALAT1 NEAT1 XIST
    GM42418 AY036118 RN45S LARS2 ERCC-.+"""
_ANY = "|".join(f"{INTERFERON} {INFLAMMATION} {CULTURE} {STRESS} {HYPOXIA} {TECHNICAL}".split())


def follows_state(names: Sequence[str], genes: Genes) -> np.ndarray:
    """A mask of `names`, which are symbols or ids."""
    symbols = np.array(names, object)
    if is_ensembl(names[len(names) // 2]) or names[len(names) // 2].isdigit():
        known = genes.resolve(names, species_of(names, genes))
        symbols[known >= 0] = genes.symbols(known[known >= 0])
    matches = pc.match_substring_regex(pc.ascii_upper(pa.array(symbols)), f"^({_ANY})$")
    return matches.to_numpy(zero_copy_only=False)

"""Textbook marker lists that every model is asked about, to measure it apart from the graph.

They are model-labelled. The request is the same in every run, so the cache pays for it once.
"""

# The first four fit no subtype, and so show a model that names more than the genes say.
KNOWN_LISTS = {
    "CL:0000084": "CD3D TRAC CD3E CD2 CD3G LCK IL32",
    "CL:0000115": "CDH5 PECAM1 ESAM EGFL7 CLDN5 ERG",
    "CL:0000057": "DCN COL1A2 LUM PDGFRA COL6A3 COL3A1",
    "CL:0000235": "C1QB CD68 CSF1R C1QA MS4A7 CD163",
    "CL:0000784": "JCHAIN GZMB IRF7 LILRA4 TCF4 IL3RA",
    "CL:0002204": "SH2D6 AVIL GNG13 POU2F3 TRPM5 PTGS1",
    "CL:0000653": "PTPRO PODXL MAFB NPHS2 WT1 CLIC5",
    "CL:0000669": "HIGD1B KCNJ8 NOTCH3 RGS5 ABCC9 PDGFRB",
    "CL:0000148": "DCT MLANA KIT TYRP1 PMEL SOX10",
    "CL:0002063": "NAPSA LAMP3 ABCA3 SFTPC SLC34A2 SFTPA1",
    "CL:0000097": "CPA3 HDC MS4A2 KIT TPSB2 GATA2",
    "CL:0000127": "SLC1A2 GJA1 ALDH1L1 AQP4 SOX9 SLC4A4",
}

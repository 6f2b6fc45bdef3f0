"""infercnvpy's score for each cluster, with its defaults. beside_infercnv.py runs this in the peers' environment."""

import json
import sys
import time

import infercnvpy
import scanpy as sc

if __name__ == "__main__":
    cells = sc.read_h5ad(sys.argv[1])
    started = time.process_time()
    normal = cells.obs.normal_type.dropna().unique().tolist()
    # Its chunks are done in this process, so that their CPU time is counted.
    infercnvpy.tl._infercnv.process_map = lambda work, *chunks, **_: list(map(work, *chunks))
    infercnvpy.tl.infercnv(cells, reference_key="normal_type", reference_cat=normal)
    seconds = time.process_time() - started
    scores = {name: infercnvpy.tl.cnv_score(cells, name, inplace=False) for name in sys.argv[2:]}
    print(json.dumps({"seconds": seconds, "scores": scores}, default=float))

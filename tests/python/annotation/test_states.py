import numpy as np
import pytest

from schilda.annotation import states


def weights(genes):
    return set(states.WEIGHTS[states.programmes_of(genes.split())].tolist())


def test_nuisance_genes_weigh_nothing():
    assert weights("RPL13A RPS4Y1 RPLP0 RPSA Rpl9-ps6 RPSAP58 RPS10-NUDT3 MT-CO1 mt-Nd1 FOS HSPA1A XIST") == {
        0
    }


def test_lookalikes_keep_their_weight():
    assert weights("RPS6KA1 RPS19BP1 RPE65 MT1A MT2A MTOR FOSL1 JUP TUBB3 IFITM3") == {1}


@pytest.mark.parametrize(
    ("genes", "state"),
    [
        ("MKI67 TOP2A CDK1 CD3D", "cycling"),
        ("MKI67 TOP2A", ""),
        ("ISG15 MX1 IFIT1", "interferon response"),
        ("MT-CO1 MT-ND1 MT-CYB FOS JUN EGR1", "low quality; stressed"),
        ("RPL3 RPL4 RPL5 RPS6", ""),
        ("CD3D " * states.LEADING + "MKI67 TOP2A CDK1 UBE2C BIRC5", ""),
    ],
)
def test_states_come_from_the_leading_markers(genes, state):
    programmes = states.programmes_of(genes.split())
    assert states.describe(programmes[None], np.array([len(programmes)])) == [state]

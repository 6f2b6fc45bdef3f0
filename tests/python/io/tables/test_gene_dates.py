import datetime

import pytest

from schilda.io.tables.gene_dates import date_token, repair_date


@pytest.mark.parametrize(
    "date", ["2-Sep", "02-Sep", "Sep-02", "2-SEP", "2. Sep", "2-Sep-23", "2023-09-02 00:00:00"]
)
def test_spellings_of_a_date(date):
    assert repair_date(date) == "SEPT2"


@pytest.mark.parametrize(("date", "gene"), [("7-Mar", "MARCH7"), ("15-Sep", "SEP15"), ("1-Dec", "DEC1")])
def test_other_families(date, gene):
    assert repair_date(date) == gene


@pytest.mark.parametrize(
    "text", ["1-Mar", "2-Mar", "Mar-02", "30-Sep", "9/2/2023", "2023-13-45", "HLA-A", "MT-CO1"]
)
def test_ambiguous_dates_and_real_names_stay(text):
    assert repair_date(text) == text


def test_a_year_that_may_be_the_number_of_the_gene_is_not_dropped():
    assert repair_date(date_token(datetime.date(2023, 9, 1))) == "SEPT1"
    assert repair_date(date_token(datetime.date(2004, 9, 1))) == "2004-09-01"

"""Gene symbols that a spreadsheet turned into dates."""

import datetime
import re

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")

# 1-Mar and 2-Mar are absent: each may have been a MARCH gene or a MARC gene.
_GENES = {
    **{("sep", day): f"SEPT{day}" for day in (*range(1, 13), 14)},
    **{("mar", day): f"MARCH{day}" for day in range(3, 12)},
    ("sep", 15): "SEP15",
    ("oct", 4): "OCT4",
    ("dec", 1): "DEC1",
}
_DATE = re.compile(
    r"(?P<day>\d\d?)[-. ]+(?P<month>[a-z]{3})t?(?:-\d{2,4})?"
    r"|(?P<month_first>[a-z]{3})-(?P<day_last>\d\d?)"
    r"|(?P<iso>\d{4}-\d\d-\d\d)(?:[ T]00:00:00)?",
    re.IGNORECASE,
)


def date_token(date: datetime.date) -> str:
    """A date cell as a spreadsheet shows a mangled gene: 2-Sep."""
    # Some locales read SEPT4 as September 2004, so on the first of such a month the year matters.
    if date.day == 1 and 2002 <= date.year <= 2015:
        return f"{date:%Y-%m-%d}"
    return f"{date.day}-{_MONTHS[date.month - 1]}"


def repair_date(gene: str) -> str:
    """The symbol that became this date, where exactly one fits. Anything else comes back as it is."""
    date = _DATE.fullmatch(gene)
    if not date:
        return gene
    if date["iso"]:
        try:
            token = date_token(datetime.date.fromisoformat(date["iso"]))
        except ValueError:
            return gene
        return gene if token == date["iso"] else repair_date(token)
    month, day = date["month"] or date["month_first"], date["day"] or date["day_last"]
    return _GENES.get((month.lower(), int(day)), gene)

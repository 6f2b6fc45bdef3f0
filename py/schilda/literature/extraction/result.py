"""What an extraction gives: the records that were kept, and all that was not, with reasons."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from schilda.literature.records import COLUMNS

RECORD_COLUMNS = ["record_id", *COLUMNS, "factor_as_written", "review"]
REJECT_COLUMNS = ["stage", "reason", "detail", *COLUMNS]


@dataclass(frozen=True)
class Extraction:
    """`rejects` has a row for each abstract or record that was left out. `provenance` is plain data."""

    records: pd.DataFrame
    rejects: pd.DataFrame
    provenance: dict[str, Any]
    is_dry_run: bool = False

    def summary(self) -> str:
        read = f"{self.provenance['abstracts']:,} abstracts"
        if self.is_dry_run:
            estimate = self.provenance["estimate"]
            cost = "" if estimate["cost"] is None else f" That costs about {estimate['cost']:.3g}."
            return (
                f"Dry run; nothing went to the model. If all {read} are relevant, with three records each, it "
                f"takes about {estimate['requests']:,} requests, {estimate['input_tokens']:,} input tokens and "
                f"{estimate['output_tokens']:,} output tokens.{cost}"
            )
        counts = self.rejects.groupby(["stage", "reason"], sort=False).size()
        lines = [f"  {count:,} at {stage}: {reason}" for (stage, reason), count in counts.items()]
        kept = f"Kept {len(self.records):,} records from {self.records.pmid.nunique():,} of {read}."
        return "\n".join([kept + (" Left out:" if lines else ""), *lines])

    def __repr__(self) -> str:
        return self.summary()


def table_of(rows: list[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
    numbers = dict.fromkeys(("effect_direction", "confidence_score"), "Int64")
    blanks = {column: None if column in numbers else "" for column in columns}
    return pd.DataFrame([blanks | row for row in rows], columns=columns).astype(numbers)

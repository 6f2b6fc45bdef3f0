"""A column of the cells' annotations as text, so that clusters compare alike whatever their type."""

import numpy as np
import pandas as pd

from schilda.io.cells.groups import group_name


def text_column(column: pd.Series) -> pd.Categorical:
    codes, levels = pd.factorize(column, sort=isinstance(column.dtype, pd.CategoricalDtype))
    places, names = pd.factorize(pd.Index([group_name(level) for level in levels], dtype=object))
    return pd.Categorical.from_codes(np.append(places, -1)[codes], names)


def first_text(column: pd.Series) -> str | None:
    present = column.notna().to_numpy()
    return group_name(column.iloc[int(present.argmax())]) if present.any() else None

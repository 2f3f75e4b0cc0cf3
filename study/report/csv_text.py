"""CSV in which a spreadsheet takes no text for a formula."""

from typing import Any

import pandas as pd


def _inert(value: Any) -> Any:
    if not isinstance(value, str) or not value.lstrip(" ").startswith(tuple("=+-@\t\r")):
        return value
    return f"'{value}"


def csv_text(table: pd.DataFrame, header: bool = True) -> str:
    table = table.rename(columns=_inert)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(_inert)
    return str(table.to_csv(index=False, header=header, lineterminator="\n"))

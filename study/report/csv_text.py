"""CSV in which a spreadsheet takes no text for a formula."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def inert(value: Any) -> Any:
    """Text that a spreadsheet would take for a formula gets an apostrophe."""
    if not isinstance(value, str) or not value.lstrip(" ").startswith(tuple("=+-@\t\r")):
        return value
    return f"'{value}"


def csv_text(table: "pd.DataFrame", header: bool = True) -> str:
    table = table.rename(columns=inert)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(inert)
    return str(table.to_csv(index=False, header=header, lineterminator="\n"))

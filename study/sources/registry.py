"""From the `data` setting to the source that reads it."""

from dataclasses import replace
from pathlib import Path

from study.core.dataset import Dataset
from study.core.errors import UserError
from study.core.plugins import Plugins, blaming
from study.sources.request import Request

SOURCES = Plugins("study.sources", "source", ("load",))


def load_data(data: str, request: Request) -> Dataset:
    """`data` is a source's name, a source's file, or a path that a built-in source `reads`."""
    path = Path(data).expanduser()
    if path.suffix == ".py":
        source = SOURCES.find(str(path))
    else:
        sources = SOURCES.built_in()
        named = [one for one in sources if one.name == data.replace("_", "-")]
        readers = [
            one for one in sources if hasattr(one.module, "reads") and one.module.reads(path)
        ]
        if not data or not (named or readers):
            cause = f"'{path}' is not a manifest" if path.is_file() else f"There is no '{data}'"
            names = [one.name for one in sources if not getattr(one.module, "NEEDS_PATH", False)]
            raise UserError(
                f"{cause}. --data takes a folder of records, a manifest (.csv or .xlsx), a "
                f"source's .py file, or one of {', '.join(names)}."
            )
        source = (named or readers)[0]
        request = request if named else replace(request, path=path)
    if request.mirror and not getattr(source.module, "DOWNLOADS", False):
        raise UserError(f"The setting mirror cannot apply to {data}, which is not downloaded.")
    with blaming(source):
        dataset = source.module.load(request)
        if not isinstance(dataset, Dataset):
            raise TypeError("load must return a data set, as dataset_of makes one")
    return dataset

"""Putting a result's template, charts and scripts into one file."""

import contextlib
import functools
import html
from collections.abc import Callable
from importlib import import_module, resources
from importlib.metadata import version
from types import ModuleType
from typing import Any

from ..explain.explanation import cell_text
from ..kernels.runtime.cache import cache_folder
from ..model.fitted import Model
from ..support import results, text
from ..support.description import Block, Charts, Table, Text, View
from ..support.errors import HornbeamError, quote, require_extra
from ..support.files import replacing
from ..support.interface import worded
from .charts import charts_of
from .tree_view import tree_data
from .vega import Spec

ALTAIR_WIDTH = 480
PHONE_WIDTH = 44  # in characters of a table
PAPER_WIDTH = 85
CELL_PADDING = 2
LONG_TABLE = 25  # rows, beyond which it gets a search


def needed(module: str) -> ModuleType:
    require_extra(module, "report", "Reports")
    return import_module(module)


def altair_charts(result: object) -> dict[str, Any]:
    return {
        name: needed("altair").LayerChart.from_dict(spec | {"width": ALTAIR_WIDTH})
        for name, spec in charts_of(result).items()
    }


def to_html(result: Any) -> str:
    blocks = _blocks_of(result)
    headlines = (block for block in blocks if isinstance(block, Text) and block.role == "headline")
    headline = next(headlines, Text("Result"))
    figures = {place: _drawn(block) for place, block in enumerate(blocks) if isinstance(block, Charts)}
    specs = {f"{place} {name}": spec for place, drawn in figures.items() for name, spec in drawn.items()}
    return (
        _environment()
        .get_template("page.html")
        .render(
            headline=headline,
            notices=getattr(result, "notices", ()),
            blocks=blocks,
            figures=figures,
            specs=specs,
            vega=_vega() if specs else "",
        )
    )


def _blocks_of(result: results.Result | Model) -> list[Block]:
    if isinstance(result, Model):
        return [Text(f"A tree for {quote(result.target.name)}", "headline"), View("tree", {"model": result})]
    return list(result.describe())


def _drawn(block: Charts) -> dict[str, Spec]:
    return {
        name: spec for name, spec in charts_of(block.of).items() if block.names is None or name in block.names
    }


def _least_width(table: Table) -> int:
    """In characters, with headings and words wrapped but figures whole."""
    heads = [max(map(len, name.split()), default=0) for name in table.head] or [0] * len(table.rows[0])
    width = 0
    for place, (head, cells) in enumerate(zip(heads, zip(*table.rows, strict=False), strict=False)):
        texts = map(str, cells)
        unbroken = [word for text in texts for word in text.split()] if place in table.left else texts
        width += max([head, *map(len, unbroken)]) + CELL_PADDING
    return width


def notebook_view(result: object, as_text: Callable[[], str] | None = None) -> str:
    """The page in a frame of its own, so that its styles and scripts stay out of the notebook's."""
    try:
        page = html.escape(to_html(result))
    except HornbeamError:
        return f"<pre>{html.escape(as_text() if as_text else str(result))}</pre>"
    return (
        '<iframe title="Hornbeam" sandbox="allow-scripts" style="width:100%;height:640px;border:0" '
        f'srcdoc="{page}"></iframe>'
    )


@functools.cache
def _environment() -> Any:
    jinja = needed("jinja2")
    environment = jinja.Environment(
        loader=jinja.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja.StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {
        "number": text.number,
        "percent": text.percent,
        "plain": results.plain,
        "count": "{:,}".format,
        "cell": cell_text,
        "kind": lambda block: type(block).__name__,
    }
    environment.globals |= {
        "asset": _asset,
        "tree_data": tree_data,
        "worded": worded,
        "least_width": _least_width,
        "PHONE_WIDTH": PHONE_WIDTH,
        "PAPER_WIDTH": PAPER_WIDTH,
        "LONG_TABLE": LONG_TABLE,
        "is_defined": text.is_defined,
        "number": text.number,
        "percent": text.percent,
    }
    return environment


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text("utf-8")


@functools.cache
def _vega() -> str:
    """Vega, Vega-Lite and their embedder as one script. Bundling is slow, so it is kept beside the kernels."""
    converter = needed("vl_convert")
    name = f"vega-{version('vl-convert-python')}.js"
    with contextlib.suppress(OSError, RuntimeError):
        return (cache_folder() / name).read_text("utf-8")
    script = converter.javascript_bundle().replace("</script", "<\\/script")
    with contextlib.suppress(OSError, RuntimeError):
        cache_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
        with replacing(cache_folder() / name) as file:
            file.write(script.encode())
    return script

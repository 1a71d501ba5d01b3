"""Putting a result's template, charts and scripts into one file."""

import contextlib
import functools
import html
from collections.abc import Callable
from importlib import import_module, resources
from importlib.metadata import version
from typing import Any

from .. import results
from ..atomic import replacing
from ..comparison.results import Comparison
from ..errors import HornbeamError, require_extra
from ..fairness import audit_result
from ..fairness.audit_result import Audit
from ..fairness.trade_off import TradeOff, thresholds_text
from ..forecast.results import Forecast
from ..kernels.jit import cache_folder
from ..model.fitted import Model
from ..modelling.evaluating import ModelEvaluation
from ..modelling.fitting import Fit
from ..rules.results import Rules
from ..scoring.dependence import Dependence
from ..scoring.explanation import Explanation, cell_text
from ..scoring.importance import Importances
from ..scoring.metrics import ClassificationMetrics, Evaluation, RegressionMetrics
from ..screening.check import Check, drop_options
from . import charts
from .tree_view import tree_data

TEMPLATES = {
    Check: "check",
    Rules: "rules",
    Comparison: "compare",
    Fit: "fit",
    ModelEvaluation: "evaluate",
    Evaluation: "evaluate",
    Explanation: "explain",
    Audit: "audit",
    TradeOff: "trade_off",
    Forecast: "forecast",
    Model: "tree",
}


def needed(module: str) -> Any:
    require_extra(module, "report", "Reports")
    return import_module(module)


def specifications(result: Any) -> dict[str, charts.Spec]:
    """Every chart of a result, by name."""
    found: dict[str, charts.Spec] = {}
    if isinstance(result, Fit | ModelEvaluation):
        shares = isinstance(result.metrics, ClassificationMetrics)
        found = specifications(result.metrics) | specifications(result.importances)
        found |= {
            f"dependence: {each.column}": charts.of_dependence(each, shares) for each in result.dependences()
        }
        for part in (result.audit, result.trade_off) if isinstance(result, Fit) else ():
            found |= specifications(part)
    for kind, draw in (
        (ClassificationMetrics, charts.of_classes),
        (RegressionMetrics, charts.of_amounts),
        (Audit, charts.of_audit),
        (Forecast, charts.of_forecast),
        (Importances, lambda each: {"importance": charts.of_importances(each)}),
        (Dependence, lambda each: {"dependence": charts.of_dependence(each, False)}),
        (Rules, lambda each: {"rules": charts.of_rules(each)} if each.rules else {}),
        (Comparison, lambda each: {"size": charts.of_comparison(each)}),
        (
            Explanation,
            lambda each: {"contributions": charts.of_explanation(each)} if each.contributions else {},
        ),
        (TradeOff, lambda each: {"trade_off": charts.of_trade_off(each)}),
    ):
        if isinstance(result, kind):
            found |= draw(result)  # type: ignore[arg-type]
    return found


def altair_charts(result: Any) -> dict[str, Any]:
    return {
        name: needed("altair").LayerChart.from_dict(spec | {"width": 480})
        for name, spec in specifications(result).items()
    }


def to_html(result: Any) -> str:
    template = next((name for kind, name in TEMPLATES.items() if isinstance(result, kind)), "plain")
    # Rules draw their intervals in their table, and so need no chart library.
    specs = {} if isinstance(result, Rules) else specifications(result)
    model = result if isinstance(result, Model) else getattr(result, "_model", None)
    captions = {node.id: node.caption for node in result._nodes or ()} if isinstance(result, Rules) else None
    tree = tree_data(model, captions) if model and model.method == "tree" else None
    return (
        _environment()
        .get_template(f"{template}.html")
        .render(result=result, specs=specs, tree=tree, vega=_vega() if specs else "")
    )


def notebook_view(result: Any, as_text: Callable[[], str] | None = None) -> str:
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
        "number": results.number,
        "percent": results.percent,
        "plain": results.plain,
        "count": "{:,}".format,
        "cell": cell_text,
    }
    environment.globals |= {
        "asset": _asset,
        "drop_options": drop_options,
        "audits": audit_result,
        "thresholds_text": thresholds_text,
        "is_defined": results.is_defined,
        "number": results.number,
        "percent": results.percent,
    }
    environment.tests["is_dependence"] = lambda name: name.startswith("dependence")
    return environment


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text("utf-8")


@functools.cache
def _vega() -> str:
    """Vega, Vega-Lite and their embedder as one script. Bundling is slow, so it is kept beside the kernels."""
    converter = needed("vl_convert")
    with contextlib.suppress(OSError, RuntimeError):
        return (cache_folder() / f"vega-{version('vl-convert-python')}.js").read_text("utf-8")
    script = converter.javascript_bundle().replace("</script", "<\\/script")
    with contextlib.suppress(OSError, RuntimeError):
        cache_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
        with replacing(cache_folder() / f"vega-{version('vl-convert-python')}.js") as file:
            file.write(script.encode())
    return script

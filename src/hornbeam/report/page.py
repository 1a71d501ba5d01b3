"""Putting a result's template, charts and scripts into one file."""

import contextlib
import functools
import html
from collections.abc import Callable
from importlib import import_module, resources
from importlib.metadata import version
from types import ModuleType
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
from ..modelling.fit_result import Fit
from ..rules.results import Rules
from ..scoring.dependence import Dependence
from ..scoring.explanation_result import Explanation, cell_text
from ..scoring.importance import Importances
from ..scoring.metrics import ClassificationMetrics, Evaluation, RegressionMetrics
from ..screening.results import Check, drop_options
from . import charts
from .tree_view import tree_data
from .vega import Spec

ALTAIR_WIDTH = 480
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


def needed(module: str) -> ModuleType:
    require_extra(module, "report", "Reports")
    return import_module(module)


def specifications(result: object) -> dict[str, Spec]:
    """Every chart of a result, by name."""
    match result:
        case Fit():
            return _model_charts(result) | specifications(result.audit) | specifications(result.trade_off)
        case ModelEvaluation():
            return _model_charts(result)
        case ClassificationMetrics():
            return charts.of_classes(result)
        case RegressionMetrics():
            return charts.of_amounts(result)
        case Audit():
            return charts.of_audit(result)
        case Forecast():
            return charts.of_forecast(result)
        case Importances():
            return {"importance": charts.of_importances(result)}
        case Dependence():
            return {"dependence": charts.of_dependence(result, shares=False)}
        case Rules() if result.rules:
            return {"rules": charts.of_rules(result)}
        case Comparison():
            return {"size": charts.of_comparison(result)}
        case Explanation() if result.contributions:
            return {"contributions": charts.of_explanation(result)}
        case TradeOff():
            return {"trade_off": charts.of_trade_off(result)}
    return {}


def _model_charts(result: Fit | ModelEvaluation) -> dict[str, Spec]:
    shares = isinstance(result.metrics, ClassificationMetrics)
    dependences = {
        f"dependence: {each.column}": charts.of_dependence(each, shares) for each in result.dependences()
    }
    return specifications(result.metrics) | specifications(result.importances) | dependences


def altair_charts(result: object) -> dict[str, Any]:
    return {
        name: needed("altair").LayerChart.from_dict(spec | {"width": ALTAIR_WIDTH})
        for name, spec in specifications(result).items()
    }


def to_html(result: object) -> str:
    layout = next((name for kind, name in TEMPLATES.items() if isinstance(result, kind)), "plain")
    # Rules draw their intervals in their table, and so need no chart library.
    specs = {} if isinstance(result, Rules) else specifications(result)
    model = result if isinstance(result, Model) else getattr(result, "_model", None)
    captions = {node.id: node.caption for node in result._nodes or ()} if isinstance(result, Rules) else None
    tree = tree_data(model, captions) if model and model.method == "tree" else None
    template = _environment().get_template(f"{layout}.html")
    return template.render(result=result, specs=specs, tree=tree, vega=_vega() if specs else "")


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
    name = f"vega-{version('vl-convert-python')}.js"
    with contextlib.suppress(OSError, RuntimeError):
        return (cache_folder() / name).read_text("utf-8")
    script = converter.javascript_bundle().replace("</script", "<\\/script")
    with contextlib.suppress(OSError, RuntimeError):
        cache_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
        with replacing(cache_folder() / name) as file:
            file.write(script.encode())
    return script

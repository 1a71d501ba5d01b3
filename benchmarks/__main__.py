"""Print every ratio in docs/benchmarks.md. Name sections to run only those."""

import argparse
import importlib
import logging

SECTIONS = {
    "forests": ["forest", "tree", "default_forest", "forest_memory"],
    "commands": ["commands", "reading", "sql"],
    "rules": ["rules"],
    "decisions": ["thresholds", "audits", "reasons"],
    "forecasting": ["forecasting", "business_forecasts"],
    "boosting": ["boosting"],
    "losses": ["log_link", "sparse_matrices"],
    "additive": ["additive", "scorecards", "large_additive"],
    "one_row": ["one_row"],
    "accuracy": ["default_boosting", "forest_accuracy", "awkward_defaults", "large_defaults"],
    "hard_tables": ["hard_tables", "intervals"],
    "scoring": ["batch_prediction", "forest_prediction", "bulk_shap"],
    "explaining": ["regression"],
    "scale": ["large_files", "cluster"],
    "sweep": ["sizes", "shapes", "sources"],
}
MODULES = {section: module for module, sections in SECTIONS.items() for section in sections}

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("sections", nargs="*", help=", ".join(MODULES))
logging.getLogger("hornbeam").setLevel(logging.ERROR)
for section in parser.parse_args().sections or MODULES:
    if section not in MODULES:
        parser.error(f"there is no section {section}")
    getattr(importlib.import_module(f"benchmarks.{MODULES[section]}"), section)()

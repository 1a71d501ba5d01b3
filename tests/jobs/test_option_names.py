import ast
import re
import shlex
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import hornbeam as hb
from hornbeam.support.errors import require_extra
from hornbeam.support.interface import command_line, option


@pytest.mark.parametrize(
    ("name", "value", "flag", "argument"),
    [
        ("positive", None, "--positive", "positive="),
        ("date_order", "dmy", "--date-order dmy", 'date_order="dmy"'),
        ("decimal", ",", '--decimal ","', 'decimal=","'),
        ("header_rows", 1, "--header-rows 1", "header_rows=1"),
        ("skip_rows", 0, "--skip-rows 0", "skip_rows=0"),
        ("header", True, "--header", "header=True"),
        ("header", False, "--no-header", "header=False"),
        ("drop", ["a", "--b_c"], '--drop "a" --drop "--b_c"', 'drop=["a", "--b_c"]'),
    ],
)
def test_an_option_is_spelled_for_its_reader(name, value, flag, argument):
    with command_line(), ThreadPoolExecutor(1) as pool:
        assert option(name, value) == pool.submit(option, name, value).result() == flag
    assert option(name, value) == argument


def spelt_flags(tree):
    """The lines of strings that spell a flag. Docstrings and `worded(command=...)` may."""
    if isinstance(tree, ast.Expr) and isinstance(tree.value, ast.Constant):
        return
    if isinstance(tree, ast.keyword) and tree.arg == "command":
        return
    if isinstance(tree, ast.Constant) and re.search(r"(^|[\s(`])--[a-z]", str(tree.value)):
        yield tree.lineno
    for child in ast.iter_child_nodes(tree):
        yield from spelt_flags(child)


def test_no_message_outside_the_command_line_spells_a_flag():
    assert list(spelt_flags(ast.parse('"--a"\nworded(command="--b")\nnotify(f"{x}: pass --top.")'))) == [3]
    root = Path(hb.__file__).parent
    assert [
        f"{path.relative_to(root)}:{line}"
        for path in root.rglob("*.py")
        if root / "cli" not in path.parents and path != root / "support" / "interface.py"
        for line in spelt_flags(ast.parse(path.read_text("utf-8")))
    ] == []


def test_one_error_speaks_to_each_reader(cli, tmp_path):
    (path := tmp_path / "t.csv").write_text("x,y\n" + "1,a\n2,b\n" * 20)
    assert "--task must" in cli("check", path, "--target", "y", "--task", "other", status=2).err
    with pytest.raises(hb.HornbeamError, match=r"^task=? must"):
        hb.check_columns(path, "y", task="other")
    assert (
        "Error: --max-rules must"
        in cli("rules", path, "--target", "y", "--tree", "--max-rules", 1, status=2).err
    )
    with pytest.raises(hb.HornbeamError, match="parameter max_rules must"):
        hb.find_rules(path, "y", tree=True, max_rules=1)


def test_a_missing_extra_names_its_packages():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    with pytest.raises(hb.HornbeamError) as caught:
        require_extra("no_such_module", "report", "Reports")
    assert (
        shlex.split(str(caught.value).partition("pip install")[2])
        == project["optional-dependencies"]["report"]
    )

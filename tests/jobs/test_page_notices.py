"""Whatever a command says in the terminal, its page says too."""

import html
import re

import numpy as np
import polars as pl
import pytest
import typer

from hornbeam.cli.commands import app

ROWS = 240
SOURCE = "DATA --target y"
COMMANDS = [
    f"check {SOURCE}",
    f"rules {SOURCE} --keep leak",
    f"rules {SOURCE} --tree",
    f"compare {SOURCE} --only x",
    f"fit {SOURCE} --model tree -o MODEL",
    f"fit {SOURCE} --model additive -o MODEL",
    "fit DATA --target x --quantile 0.1 --quantile 0.9 --trees 5 -o MODEL",
    "evaluate MODEL DATA",
    "evaluate MODEL LATER",
    "explain MODEL LATER --row 1",
    f"audit {SOURCE} --group town --model MODEL",
    "forecast DATA --target x --time t --horizon 90 --level 0.975",
]


@pytest.fixture
def files(tmp_path):
    """Tables with much to remark on: an old encoding, gaps, a leak, and later rows out of range."""
    random = np.random.default_rng(0)
    x = random.normal(size=ROWS).round(2)
    y = pl.Series(np.where(x + random.normal(size=ROWS) > 0, "yes", "no"))
    table = pl.DataFrame(
        {"t": range(ROWS), "x": x, "town": random.choice(["Málaga", "Cádiz"], ROWS), "leak": y + "!", "y": y}
    )
    later = table.with_columns(pl.col("x") + 9, town=pl.lit("Córdoba"))
    paths = {name: tmp_path / f"{name}.csv" for name in ("DATA", "LATER")}
    for path, rows in zip(paths.values(), (table, later), strict=True):
        path.write_text(rows.with_columns(y=y.clone().scatter([5, 6], None)).write_csv(), "cp1252")
    return paths | {"MODEL": tmp_path / "m"}


def words_of(text):
    return " ".join(text.split())


@pytest.mark.parametrize("command", COMMANDS)
def test_each_notice_in_the_terminal_is_on_the_page(command, files, cli, tmp_path):
    if "MODEL" in command and "-o" not in command.split():
        cli("fit", files["DATA"], "--target", "y", "--model", "tree", "-o", files["MODEL"])
    said = cli(*(files.get(word, word) for word in command.split()), "--report", tmp_path / "r.html")
    body = re.search("<main>.*</main>", (tmp_path / "r.html").read_text("utf-8"), re.DOTALL)[0]
    page = words_of(html.unescape(re.sub("<[^>]*>", " ", body)))
    notices = [line for line in said.err.splitlines() if not line.startswith(("Wrote ", "Saved "))]
    assert notices and [line for line in notices if words_of(line) not in page] == []
    assert ("of outcomes at or below it" in page) == ("--quantile" in command)
    assert ("kept as asked" in page) == ("--keep" in command)
    assert ("97.5%" in page and "98% interval" not in page) or "--level" not in command


def test_every_command_with_a_page_is_tried():
    commands = typer.main.get_command(app).commands
    with_page = {name for name, each in commands.items() if any("--report" in p.opts for p in each.params)}
    assert with_page == {command.split()[0] for command in COMMANDS}

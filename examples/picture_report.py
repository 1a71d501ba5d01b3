"""Take the README's picture, docs/report.png, from a real report. Needs Playwright and `chromium`."""

import shutil
import sys
import tempfile
from pathlib import Path

import make_churn
from playwright.sync_api import sync_playwright

import hornbeam as hb

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "report.png"
WINDOW = {"width": 1000, "height": 815}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


def main():
    chromium = shutil.which("chromium") or sys.exit("Install chromium, then run this again.")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        table, report = Path(folder, "churn.csv"), Path(folder, "rules.html")
        make_churn.write(table)
        hb.find_rules(table, "churn").to_html(report)
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page(viewport=WINDOW)
        page.goto(report.as_uri())
        page.wait_for_selector("body[data-drawn]")
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()

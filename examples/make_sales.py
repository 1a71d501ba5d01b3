"""Write made-up monthly sales of two shops, with a trend, a season and noise."""

import csv
import math
import random
import sys
from pathlib import Path

SHOPS = {"Harbour": (400, 6), "Station": (900, 9)}  # first month's level, and growth a month


def write(path, months=96):
    chance = random.Random(0)
    with Path(path).open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["month", "shop", "sales"])
        for step in range(months):
            season = 1 + 0.12 * math.sin(2 * math.pi * step / 12)
            for shop, (level, growth) in SHOPS.items():
                sales = (level + growth * step) * season * chance.gauss(1, 0.02)
                writer.writerow([f"{2017 + step // 12}-{step % 12 + 1:02}-01", shop, round(sales)])


if __name__ == "__main__":
    write(sys.argv[1] if len(sys.argv) > 1 else "sales.csv")

"""Write a made-up table of phone customers, with an ID and a leak among its columns."""

import csv
import math
import random
import sys
from pathlib import Path


def customer(number, chance):
    contract = chance.choices(["Month-to-month", "One year", "Two years"], [5, 3, 2])[0]
    internet = chance.choices(["Fiber optic", "DSL", "None"], [9, 7, 4])[0]
    tenure = min(int(chance.expovariate(1 / 24)), 72)
    calls = int(chance.expovariate(1 / 1.6))
    charge = round({"Fiber optic": 85, "DSL": 55, "None": 22}[internet] + chance.gauss(0, 9), 2)
    risk = -2.9 + 1.1 * (contract == "Month-to-month") + 1.7 * (calls >= 4)
    risk += 2.6 * (contract == "Month-to-month" and tenure <= 5 and internet == "Fiber optic")
    risk += 1.2 * (charge > 95)
    left = chance.random() < 1 / (1 + math.exp(-risk))
    return {
        "customer_id": f"C{number:05}",
        "region": chance.choice(["North", "South", "East", "West"]),
        "age": chance.randint(18, 85),
        "contract": contract,
        "internet": internet,
        "tenure": tenure,
        "monthly_charge": charge,
        "support_calls": calls,
        "exit_reason": chance.choice(["Price", "Moved", "Service"]) if left else "",
        "churn": "yes" if left else "no",
    }


def write(path, rows=12_000):
    chance = random.Random(0)
    customers = [customer(number, chance) for number in range(1, rows + 1)]
    with Path(path).open("w", newline="") as file:
        writer = csv.DictWriter(file, customers[0])
        writer.writeheader()
        writer.writerows(customers)


if __name__ == "__main__":
    write(sys.argv[1] if len(sys.argv) > 1 else "churn.csv")

"""The steps of a boosting round. A shard of rows is a thread or a worker; its sums are exact integers."""

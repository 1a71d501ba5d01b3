import pytest

import hornbeam as hb


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return hb.read_table(tmp_path / name, **options)

    return write_and_read

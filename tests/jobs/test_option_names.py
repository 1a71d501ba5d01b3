from concurrent.futures import ThreadPoolExecutor

import pytest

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

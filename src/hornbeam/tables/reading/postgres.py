"""PostgreSQL tables and queries, copied out in a read-only transaction."""

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import polars as pl

from ...model.sql import identifier
from ...model.stored import Stored, StoredType
from ...support.errors import HornbeamError, hide_passwords, listing, printable, quote, require_extra, suggest
from ...support.interface import option
from .choice import chosen_columns, columns_to_read, expected_columns
from .clocks import are_times_of_day, as_times
from .names import find_name, unique_names
from .options import Opened, ReadOptions, held
from .text_files import split_block

if TYPE_CHECKING:
    from psycopg import Connection, Error

CONNECT_SECONDS = 15
BLOCK = 2**22
_NOT_ONE_SELECT = ("25006", "0A000", "42601")  # read-only transaction, unsupported feature, syntax error
_SETTINGS = (
    "SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3; SET LOCAL synchronize_seqscans = off; "
    "SET LOCAL max_parallel_workers_per_gather = 0"
)

# For each type: how to select it, and what Polars reads that as. Any other type is read as its text.
_CASTS: dict[str, tuple[str, type[pl.DataType]]] = {
    **dict.fromkeys(("int2", "int4", "int8", "oid"), ("{}", pl.Int64)),
    **dict.fromkeys(("float4", "float8"), ("{}", pl.Float64)),
    "numeric": ("{}", pl.String),
    "money": ("{}::numeric", pl.Float64),
    "bool": ("{}::int", pl.Int8),
    "bpchar": ("{}::text", pl.String),
    "interval": ("extract(epoch FROM {})", pl.Float64),
    "time": ("extract(epoch FROM {})", pl.Float64),
    "timestamptz": ("({} AT TIME ZONE 'UTC')", pl.String),
}
_STORED_TYPES: dict[str, StoredType] = {"float4": "float32", "money": "money", "interval": "interval"}
_COMPARED_AS_READ = {*_CASTS, "text", "varchar", "date", "timestamp"}
_TOKEN = re.compile(
    r"""(?P<blank>[\s;]+|--[^\n]*|/\*.*?\*/)|[eE]'(?:\\.|[^'])*'|'[^']*'|"[^"]*"|(\$\w*\$).*?\2|\w+|.""",
    re.DOTALL,
)
_TABLES = """
    SELECT c.oid, n.nspname, c.relname, pg_table_is_visible(c.oid)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_|^information_schema$'
"""
_KEYS = """
    SELECT k.contype::text, a.attname FROM pg_constraint k
    JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey)
    WHERE k.conrelid = %s AND (k.contype = 'f' OR (k.contype = 'p' AND cardinality(k.conkey) = 1))
"""


def read_postgres(url: str, options: ReadOptions) -> Opened:
    require_extra("psycopg", "postgres", "PostgreSQL sources")
    import psycopg

    url = re.sub(r"^\w+(\+\w+)?://", "postgresql://", url)
    url = _with_plain_parameters(url)
    credentials = url.removeprefix("postgresql://").split("password=")[0].rpartition("@")[0]
    password = credentials.partition(":")[2]
    # libpq would take part of the password for a host, and print it.
    if password and re.search(r"[@/]", credentials):
        raise HornbeamError(
            'The user or password in the URL holds "@" or "/". Write them as %40 and %2F, or use PGPASSWORD.'
        )
    try:
        parameters: dict[str, Any] = psycopg.conninfo.conninfo_to_dict(url)
    except psycopg.Error:
        raise HornbeamError(
            "The database URL is malformed. "
            "Write postgresql://user@host:port/database, with special characters percent-encoded."
        ) from None
    try:
        with psycopg.connect(**_with_defaults(parameters)) as connection:
            connection.read_only = True
            table = _read(connection, options)
            connection.rollback()
            return table
    except psycopg.Error as error:
        secrets = [password, unquote(password), parameters.get("password", "")]
        raise HornbeamError(_explain(error, secrets)) from None


def _with_plain_parameters(url: str) -> str:
    """An "@" among the parameters is no part of the user's name."""
    from psycopg.pq import Conninfo

    keywords = "|".join(option.keyword.decode() for option in Conninfo.get_defaults())
    return re.sub(rf"\?(?:{keywords})=.*", lambda found: found[0].replace("@", "%40"), url)


def _explain(error: "Error", secrets: list[str]) -> str:
    cause = error.diag.message_primary
    if not cause:
        cause = str(error).strip().splitlines()[0].removeprefix("connection failed: ")
    for secret in filter(None, secrets):
        cause = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", cause)
    cause = printable(hide_passwords(" ".join(cause.split()))).rstrip(".")
    message = f"PostgreSQL: {cause}."
    if error.sqlstate in _NOT_ONE_SELECT:
        message += " Hornbeam reads in a read-only transaction: pass one SELECT that writes nothing."
    return message


def _with_defaults(parameters: dict[str, Any]) -> dict[str, Any]:
    patience = {} if "PGCONNECT_TIMEOUT" in os.environ else {"connect_timeout": CONNECT_SECONDS}
    return patience | parameters | {"client_encoding": "UTF8"}


def _read(connection: "Connection", options: ReadOptions) -> Opened:
    connection.execute(_SETTINGS)
    constraints = []
    if options.query:
        source = f"(\n{_without_ending(options.query)}\n)"
    else:
        oid, source = _find_table(connection, options.table)
        constraints = connection.execute(_KEYS, [oid]).fetchall()
    own_names, kinds = _columns_of(connection, source)
    names = unique_names(own_names)
    chosen = set(chosen_columns(names, options))
    used = set(expected_columns(names, options)) if options.expected else chosen
    types = {name: kind if name in chosen else "" for name, kind in zip(names, kinds, strict=True)}
    frame = _copy_out(connection, source, types, wanted=columns_to_read(names, options))
    columns = [_convert(cells, types[cells.name], cells.name in used) for cells in frame.get_columns()]
    return held(
        pl.DataFrame(columns),
        is_typed=True,
        categorical=frozenset(name for kind, name in constraints if kind == "f"),
        keys=frozenset(name for kind, name in constraints if kind == "p"),
        database="postgresql",
        stored={
            cells.name: _stored(cells, own, kind, frame[cells.name])
            for cells, own, kind in zip(columns, own_names, kinds, strict=True)
        },
    )


def _stored(cells: pl.Series, own_name: str, kind: str, copied: pl.Series) -> Stored:
    return Stored(
        None if own_name == cells.name else own_name,
        _STORED_TYPES.get(kind, "plain"),
        has_nan=cells.null_count() > copied.null_count(),
        is_mixed=kind not in _COMPARED_AS_READ,
    )


def _without_ending(query: str) -> str:
    """Without the semicolons and comments after its last word."""
    return query[: max((token.end() for token in _TOKEN.finditer(query) if not token["blank"]), default=0)]


def _columns_of(connection: "Connection", source: str) -> tuple[list[str], list[str]]:
    """Their names, and those of their types: empty for arrays and for types that psycopg does not know."""

    def type_name(oid: int) -> str:
        known = connection.adapters.types.get(oid)  # for an array, the type of its elements
        return known.name if known and known.oid == oid else ""

    # A binary result forces the protocol that takes a single statement, so a query cannot end the transaction.
    cursor = connection.execute(f"SELECT * FROM {source} AS source LIMIT 0", binary=True)
    described = cursor.description or []
    return [column.name for column in described], [type_name(column.type_code) for column in described]


def _copy_out(connection: "Connection", source: str, types: dict[str, str], wanted: set[str]) -> pl.DataFrame:
    """Columns that are not wanted come as NULL, which costs nothing to send."""
    aliases = [f"c{place}" for place in range(len(types))]
    selected, schema = [], {}
    for alias, (name, kind) in zip(aliases, types.items(), strict=True):
        cast, schema[name] = _CASTS.get(kind, ("{}", pl.String))
        selected.append(cast.format(alias) if name in wanted else "NULL")
    query = f"SELECT {', '.join(selected)} FROM {source} AS source ({', '.join(aliases)})"
    blocks = _blocks(connection, f"COPY ({query}) TO STDOUT (FORMAT csv)")
    batches = [split_block(block, schema) for block in blocks]
    return pl.concat(batches) if batches else pl.DataFrame(schema=schema)


def _blocks(connection: "Connection", statement: str) -> Iterator[bytes]:
    block = bytearray()
    with connection.cursor().copy(statement) as copy:
        for row in copy:
            block += row
            if len(block) > BLOCK:
                yield bytes(block)
                block.clear()
    if block:
        yield bytes(block)


def _find_table(connection: "Connection", wanted: str | None) -> tuple[int, str]:
    tables = {}
    for oid, schema, name, visible in connection.execute(_TABLES):
        quoted = f"{identifier(schema)}.{identifier(name)}"
        spellings = [f"{schema}.{name}", quoted, f"{schema}.{identifier(name)}"]
        if visible:
            spellings += [name, identifier(name)]
        tables.update(dict.fromkeys(spellings, (oid, quoted)))
    plain = sorted(name for name in tables if '"' not in name)
    if wanted is None:
        raise HornbeamError(
            f"Pass {option('table')} or {option('query')} to say what to read. The database has these tables: "
            f"{listing(name for name in plain if '.' in name) or 'none'}."
        )
    if (name := find_name(wanted, list(tables))) is None:
        raise HornbeamError(
            f"There is no table {quote(wanted)}. "
            f"{suggest(wanted, plain) if plain else 'The database has none.'}"
        )
    return tables[name]


def _convert(cells: pl.Series, kind: str, is_used: bool) -> pl.Series:
    """A column that the job does not use stays text where it would fail."""
    if kind == "time":
        return as_times(cells) if are_times_of_day(cells) else cells  # PostgreSQL allows 24:00
    if kind == "bool":
        return cells.cast(pl.Boolean)
    if kind == "numeric":
        whole = cells.cast(pl.Int64, strict=False)
        return whole if whole.null_count() == cells.null_count() else cells.cast(pl.Float64).fill_nan(None)
    if kind not in ("date", "timestamp", "timestamptz"):
        return cells
    if kind == "date":
        moments = cells.str.to_date("%Y-%m-%d", strict=False)
    else:
        moments = cells.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    if len(unread := cells.filter(moments.is_null()).drop_nulls()):
        if not is_used:
            return cells
        raise HornbeamError(
            f"Column {quote(cells.name)} holds the date {quote(unread[0])}, "
            "which is on no calendar that Hornbeam reads. "
            f"Pass a {option('query')} that leaves the column out, or that replaces such dates with NULL."
        )
    return moments.dt.replace_time_zone("UTC") if kind == "timestamptz" else moments

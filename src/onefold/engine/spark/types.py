"""How values of DuckDB's types travel through Spark."""

from __future__ import annotations

import re

from duckdb.sqltypes import DuckDBPyType
from pyspark.sql import types as spark

from onefold.engine.spark.dialect import refusal
from onefold.engine.sql import identifier

Type = DuckDBPyType
Columns = list[tuple[str, Type]]

INTEGERS = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT"}

# Spark lacks these types. Each stand-in holds every value, and sorts them the same way.
_STAND_INS = {
    "JSON": "VARCHAR",
    "UUID": "VARCHAR",
    "UBIGINT": "DECIMAL(20,0)",
    "HUGEINT": "DECIMAL(38,0)",
    '"NULL"': "INTEGER",
}
_IN_SPARK: dict[str, spark.DataType] = {
    "VARCHAR": spark.StringType(),
    "BOOLEAN": spark.BooleanType(),
    "TINYINT": spark.ByteType(),
    "SMALLINT": spark.ShortType(),
    "INTEGER": spark.IntegerType(),
    "BIGINT": spark.LongType(),
    "DOUBLE": spark.DoubleType(),
    "DATE": spark.DateType(),
    "TIMESTAMP": spark.TimestampNTZType(),
    "TIMESTAMP WITH TIME ZONE": spark.TimestampType(),
}


def carrier(engine_type: Type) -> str:
    """The DuckDB type whose Arrow form Spark takes and gives."""
    if engine_type.id == "list":
        return f"{carrier(item_type(engine_type))}[]"
    if engine_type.id == "struct":
        fields = (f"{identifier(name)} {carrier(each)}" for name, each in _parts(engine_type))
        return f"STRUCT({', '.join(fields)})"
    return _STAND_INS.get(str(engine_type), str(engine_type))


def spark_type(engine_type: Type) -> spark.DataType:
    if engine_type.id == "list":
        return spark.ArrayType(spark_type(item_type(engine_type)))
    if engine_type.id == "struct":
        return spark_schema(_parts(engine_type))
    name = carrier(engine_type)
    if name.startswith("DECIMAL"):
        return spark.DecimalType(*map(int, re.findall(r"\d+", name)))
    if name not in _IN_SPARK:
        raise refusal(f"a query with values of the type {name}")
    return _IN_SPARK[name]


def spark_schema(columns: Columns) -> spark.StructType:
    return spark.StructType([spark.StructField(name, spark_type(each)) for name, each in columns])


def item_type(list_type: Type) -> Type:
    return _parts(list_type)[0][1]


def _parts(nested: Type) -> Columns:
    return [(name, each) for name, each in nested.children if isinstance(each, Type)]

"""A database of either kind that tables are read from."""

import sqlite3
from contextlib import closing

import psycopg
import pytest


def run(uri, script):
    if uri.startswith("sqlite"):
        with closing(sqlite3.connect("data.db")) as connection:
            connection.executescript(script)
    else:
        with psycopg.connect(uri, autocommit=True) as connection:
            connection.execute(script)


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, monkeypatch):
    uri = "sqlite:///data.db" if request.param == "sqlite" else request.getfixturevalue("postgres")
    monkeypatch.setenv("ONEFOLD_CONNECTION", uri)
    return uri


SHOP = """
    CREATE TABLE customer (id int PRIMARY KEY, name text, referrer_id int REFERENCES customer);
    CREATE TABLE profile (owner int PRIMARY KEY REFERENCES customer (ID), colour text);
    CREATE TABLE sale (id int PRIMARY KEY, name text, customer_id int REFERENCES Customer);
    INSERT INTO customer VALUES (1, 'Ann', NULL), (2, 'Bo', 1), (3, 'Cy', 1);
    INSERT INTO profile VALUES (1, 'red'), (3, 'blue');
    INSERT INTO sale VALUES (1, 'tea', 2), (2, 'jam', 2), (3, 'egg', 3), (4, 'gift', NULL);
"""

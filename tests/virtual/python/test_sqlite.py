"""The `sqlite3` command against the real one."""

import sqlite3
from contextlib import closing

import pytest

from tests.oracle import assert_same, ours

FILES = {
    "people.csv": '\ufeffname,age,city\r\nZoë,31,"Oslo, NO"\r\n"Bo ""B""",,"two\nlines"\r\nAl,7,x',
    "ragged.csv": "a,b,a\n1,2\n1,2,3,4\n",
    "wide.tsv": "a\tb\tc\td\te\tf\n1\t2\t3\t4\t5\t6\n",
    "latin.csv": b"n\ncaf\xe9\nplain\n",
    "schema.sql": """
        create table t(id integer primary key autoincrement, name text unique, x);
        -- a comment; with a semicolon
        create index by_x on t(x);
        create view v as select name from t;
        create table "odd name"("select", b as ("select" + 1));
        /* another;
           one */
        create trigger g after insert on t begin insert into "odd name" values (1); end;
        insert into t(name, x) values ('a;b', 1.5), ('it''s', x'00ff'), ('l1
l2', null);
    """,
}
ROWS = (
    "select 1 a, 'x y' bee, null n, 1.5e20 f, 2.0 \"b c\" "
    "union all select -20, 'é\"q,' || char(10) || 'z<', 'it''s', 0.25, ''"
)
MODES = "list csv tabs column table box markdown json line quote html ascii".split()  # noqa: SIM905

SCRIPTS = [
    *(f'sqlite3 -{mode} -header :memory: "$ROWS"; sqlite3 -{mode} "" "$ROWS"' for mode in MODES),
    *(f'sqlite3 :memory: ".mode {mode}" "$ROWS" "select 1 where 0"' for mode in MODES),
    'sqlite3 :memory: ".mode insert t" "$ROWS" ".headers on" "$ROWS"',
    "sqlite3 -separator ' ; ' -nullvalue NULL -newline '|' :memory: \"$ROWS\"",
    "sqlite3 :memory: '.mode column' '.width 3 -6' 'select \"abcdefg\" long_name, 1 n'",
    "sqlite3 :memory: '.mode table' \"select printf('%.70c', 'x') w, char(97, 9, 98) t\"",
    "sqlite3 :memory: 'select 0.1 + 0.2, 1e100, -0.0, 100.0 / 3, 1e15, 1e-5, 9e999, 1 << 62'",
    "sqlite3 :memory: \"select 'ab' regexp '^a', length(readfile('wide.tsv'))\"",
    "sqlite3 db < schema.sql; sqlite3 db .tables .schema .indexes '.schema t' '.tables t%'",
    "sqlite3 db '.read schema.sql'; sqlite3 db .dump | sqlite3 b; sqlite3 b .dump",
    "sqlite3 db < schema.sql; sqlite3 db '.dump t' '.backup b'; sqlite3 b 'select count(*) from t'",
    "sqlite3 db < schema.sql; "
    "sqlite3 db 'explain query plan select * from t where x=1 order by name'",
    "sqlite3 db '.import --csv people.csv p' .schema '.mode quote' 'select * from p'",
    "sqlite3 db 'create table p(n, a int, c)' '.import --csv --skip 1 people.csv p' "
    "'select sum(a) from p'",
    "sqlite3 db '.mode csv' '.import ragged.csv r' .dump",
    "sqlite3 db '.mode tabs' '.import wide.tsv w' .schema 'select * from w'",
    "sqlite3 db '.import latin.csv l' 'select n, hex(n) from l'",
    "cat people.csv | sqlite3 -csv db '.import /dev/stdin p' 'select count(*) from p'",
    "sqlite3 db '.import nope t'; echo $?; sqlite3 people.csv .tables; echo $?",
    "printf '%s\\n' '.once o' 'select 1 a;' 'select 2 b;' '.output p' '.print x y' | "
    "sqlite3 -cmd '.headers on' db; cat o p",
    "sqlite3 db 'select * from nope'; echo $?; sqlite3 /no/db 'select 1'; echo $?",
    "sqlite3 db 'create table t(a unique); insert into t values (1), (1); select 2'; echo $?",
    "printf 'select 1;\\n\\nselect *\\n from nope;select 5;\\n.foo\\nselect 3' | sqlite3; echo $?",
    "printf 'select * from nope;\\nselect 3;' | sqlite3 -bail; echo $?",
    "printf 'create table t(a);\\nbegin;\\ninsert into t values(1);\\n.quit\\n' | sqlite3 db; "
    "sqlite3 db 'select count(*) from t'; sqlite3 -readonly db 'drop table t'; ls db*",
    "sqlite3 :memory: 'with recursive c(n) as (select 1 union all select n+1 from c) "
    "select n from c' | head -2",
]


@pytest.mark.parametrize("script", SCRIPTS)
def test_agrees_with_real_sqlite(script):
    assert_same(f"ROWS=$(cat rows); {script}", {**FILES, "rows": ROWS}, needs=["sqlite3"])


def test_a_missing_feature_is_named():
    outcome = ours("sqlite3 db 'create virtual table t using fts5(a)' 2>/dev/null")
    assert outcome.exit_code == 1
    assert b"fts5 is not in" in outcome.stderr


def test_a_database_in_wal_mode_opens_unless_its_log_holds_changes(tmp_path):
    def files():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    with closing(sqlite3.connect(tmp_path / "db", isolation_level=None)) as database:
        database.executescript(
            "pragma journal_mode=wal; create table t(a); insert into t values(7)"
        )
        unsettled = ours("sqlite3 db 'select * from t'", files())
    assert unsettled.exit_code and b"db-wal" in unsettled.stderr
    script = "sqlite3 db 'insert into t values(8)'; sqlite3 db 'select sum(a) from t'"
    assert ours(script, files()) == (b"15\n", b"", 0)


def test_writers_side_by_side_lose_nothing():
    script = """
        sqlite3 db 'create table t(n)'
        for i in 1 2 3 4; do
            { echo .timeout 9000; seq -f 'insert into t values(%g);' 30; } | sqlite3 db &
        done
        wait; sqlite3 db 'select count(*) from t' 'pragma integrity_check'
    """
    assert ours(script) == (b"120\nok\n", b"", 0)

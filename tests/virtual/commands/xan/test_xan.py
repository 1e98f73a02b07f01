"""The expected tables are worked out from xan's manual."""

import pytest

from tests.oracle import ours

FILES = {
    "p.csv": 'id,name,team,pts\n1,Ann,red,10\n2,"Bo, Jr",blue,7.5\n3,Cy,red,\n4,Di,blue,30\n',
    "t.csv": "team,city\nred,Oslo\ngreen,Rome\n",
    "t.tsv": "a\tb\nx,y\t2\n",
    "messy.csv": b'\xef\xbb\xbfa,b\r\ncaf\xe9,"l\r\nm"\r\n\r\n2,"q""q"',
    "e.jsonl": '{"a":1,"b":{"c":[1]}}\n{"a":null,"d":"x"}\n',
}
CASES = {
    "headers p.csv": "0 id/1 name/2 team/3 pts",
    "headers -j t.csv": "team/city",
    "count p.csv": "4",
    "count -n p.csv": "5",
    "select pts,0:1 p.csv | xan head -l 2": 'pts,id,name/10,1,Ann/7.5,2,"Bo, Jr"',
    "select '!id:team' p.csv | xan tail -l 2": 'pts/""/30',
    "select -- '-1,t*' t.csv": "city,team/Oslo,red/Rome,green",
    "select -e 'name.upper() as n, id * 2' p.csv | xan slice -s 2 -l 1": "n,id * 2/CY,6",
    "drop name,team p.csv | xan slice -i 0,3": "id,pts/1,10/4,30",
    "search -i -s name BO p.csv | xan select id": "id/2",
    "search -rv '^(red|3)$' p.csv | xan select id": "id/2/4",
    "search -E p.csv | xan select id": "id/3",
    """filter '(pts || 0) > 8 && team eq "red"' p.csv | xan select id""": "id/1",
    """filter 'name in ["Cy", "Di"] or contains(name, /jr/i)' p.csv | xan count""": "3",
    """map 'id / 2 as h, if(pts, "y", "n") as has' p.csv | xan select h,has""": (
        "h,has/0.5,y/1,y/1.5,n/2,y"
    ),
    """map -O 'city[:2] ++ "." as city' t.csv""": "team,city/red,Os./green,Ro.",
    "transform city upper -r C t.csv": "team,C/red,OSLO/green,ROME",
    "sort -s pts -NR p.csv | xan select id": "id/4/1/2/3",
    "sort -s team -u -c n p.csv | xan select team,n": "team,n/blue,2/red,2",
    "dedup -s team p.csv | xan select id": "id/1/2",
    "dedup -l -s team p.csv | xan select id": "id/3/4",
    "top pts -l 1 -g team -r r p.csv | xan select r,id": "r,id/1,1/1,4",
    "frequency -s team,pts -l 2 p.csv": (
        "field,value,count/team,blue,2/team,red,2/pts,10,1/pts,30,1/pts,<rest>,2"
    ),
    "stats -s id -q p.csv | xan select field:max": (
        "field,count,count_empty,type,types,sum,mean,q1,median,q3,variance,stddev,min,max/"
        "id,4,0,int,int,10,2.5,1.75,2.5,3.25,1.25,1.118033988749895,1,4"
    ),
    "agg 'sum(pts) as s, count(), count(pts), median(pts), argmax(pts, name) as who' p.csv": (
        "s,count(),count(pts),median(pts),who/47.5,4,3,10,Di"
    ),
    "groupby team 'mean(pts) as m, values(id) as v' p.csv": "team,m,v/red,10,1|3/blue,18.75,2|4",
    "join team p.csv team t.csv | xan select id,city": "id,city/1,Oslo/3,Oslo",
    "join --left team p.csv t.csv | xan select id,city": "id,city/1,Oslo/2,/3,Oslo/4,",
    "join --full team p.csv team t.csv | xan select id,city": "id,city/1,Oslo/3,Oslo/,Rome/2,/4,",
    "join --anti team t.csv team p.csv": "team,city/green,Rome",
    "join --cross t.csv p.csv | xan count": "8",
    "cat rows t.csv t.csv | xan count": "4",
    "cat columns -p t.csv t.tsv": 'team,city,a,b/red,Oslo,"x,y",2/green,Rome,,',
    "rename -s city town t.csv | xan reverse | xan enum": "index,team,town/0,green,Rome/1,red,Oslo",
    "rename -n x,y t.csv | xan count": "3",
    "fill -v 0 p.csv | xan select pts | xan behead": "10/7.5/0/30",
    "explode a --sep , t.tsv": "a,b/x,2/y,2",
    "transpose t.csv": "team,red,green/city,Oslo,Rome",
    "fmt -t ';' --quote-always t.tsv": '"a";"b"/"x,y";"2"',
    "sort -s city -R t.csv -o t.csv; cat t.csv": "team,city/green,Rome/red,Oslo",
    "sample 2 --seed 1 p.csv | xan count": "2",
    "select id,pts p.csv | xan slice -s 1 -e 3 | xan to jsonl --nulls": (
        '{"id":2,"pts":7.5}/{"id":3,"pts":null}'
    ),
    "to json t.tsv": '[/  {/    "a": "x,y",/    "b": 2/  }/]',
    "to md t.tsv": "| a   | b   |/| --- | --- |/| x,y | 2   |",
    "from e.jsonl": "a,b.c,d/1,[1],/,,x",
    "view -MI t.tsv": "┌─────┬───┐/│ a   │ b │/├─────┼───┤/│ x,y │ 2 │/└─────┴───┘",
    "flatten t.tsv": f"Row n°0/{'─' * 80}/a x,y/b 2",
}


@pytest.mark.parametrize("script", CASES)
def test_subcommand(script):
    outcome = ours(f"xan {script}", FILES)
    assert outcome == ((CASES[script].replace("/", "\n") + "\n").encode(), b"", 0)


def test_a_messy_file_keeps_its_bytes():
    assert ours("xan select a,b messy.csv", FILES).stdout == b'a,b\ncaf\xe9,"l\r\nm"\n2,"q""q"\n'


def test_rows_stream():
    assert ours("yes a,b | xan select 1 | xan head -l 1").stdout == b"b\nb\n"


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("xan select nope p.csv", "'nope' does not exist"),
        ("xan filter 'pts > 8' p.csv", 'Row index 2: cannot safely cast ""'),
        ("xan filter 'pts >' p.csv", "could not parse"),
        ("xan map 'len() as x' p.csv", 'function "len"'),
        ("printf 'a,b\\n1\\n' | xan count", "found record with 1 fields"),
        ("xan count nope.csv", "No such file"),
        ("xan plot a b p.csv 2>/dev/null", '"plot" is not supported'),
        ("xan map 'md5(name)' p.csv 2>/dev/null", '"md5" is not supported'),
    ],
)
def test_failure_names_its_cause(script, cause):
    outcome = ours(script, FILES)
    assert outcome.exit_code == 1
    assert cause in outcome.stderr.decode()


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (b"id;name\n1;a\n", "try -d ';'"),
        (b"id\tname\n1\ta\n", "another separator"),
        (b"id, Name\n1,a\n", "There is ' Name'"),
        (b"Sales 2020,\nid,name\n1,a\n", "'Sales 2020', is a title"),
        ("id,name\n".encode("utf-16"), "UTF-16"),
        (b"id,team\n1,a\n", "The columns are: id, team."),
    ],
)
@pytest.mark.parametrize("words", ["select name", "filter 'name eq \"a\"'"])
def test_a_missing_column_gets_its_likely_cause(table, cause, words):
    outcome = ours(f"xan {words} f.csv", {"f.csv": table})
    assert outcome.exit_code == 1 and cause in outcome.stderr.decode()

"""The benchmark's files and commands: a source tree, a service log, a table and JSON events."""

import json
import random

_WORDS = """anchor berth cargo crane deck ferry fleet harbour hull keel lock manifest mast pilot
port quay route sail signal tide tonnage vessel voyage wharf señal fähre"""
NOUNS = _WORDS.split()
VERBS = ["fetch", "store", "build", "parse", "check", "drop"]

WORKLOADS = {
    "calls": {
        "echo": "echo ready",
        "view": "sed -n '10,45p' tree/unit4/part9.py",
        "pipe": "cat todo.txt | grep -i crane | wc -l",
        "write": "cat > memo.txt <<'END'\nalpha\nbeta\nEND\ncat memo.txt",
        "list": "cd tree && ls unit2 | head -15",
    },
    "repo": {
        "find-text": "grep -rn 'XXX' tree | sort | head -5",
        "find-pattern": "grep -rnE '^def (fetch|store)_[a-z]+' tree --include='*.py' | wc -l",
        "ignore-case": "grep -ril 'obsolete' tree | wc -l",
        "count-lines": "find tree -type f -name 'part*.py' | xargs wc -l | sort -rn | head -1",
        "rename": "cp -r tree/unit1 work && sed -i 's/cargo/freight/g' work/*.py"
        " && grep -c freight work/part3.py; rm -r work",
        "context": "grep -rnw -A2 -B1 'signal' tree | wc -l",
        "dense-matches": "rg -n 'def \\w+' tree | wc -l",
        "long-listing": "ls -lR tree | grep -c part",
        "largest": "find tree -type f -printf '%s %p\\n' | sort -rn | head -3",
        "archive": "tar cf /tmp/t.tar tree && tar tf /tmp/t.tar | wc -l; rm /tmp/t.tar",
    },
    "data": {
        "top-values": "cut -d' ' -f5 service.log | sort | uniq -c | sort -rn | head -3",
        "count-matches": "grep -c ' ERROR ' service.log",
        "awk-totals": "awk '{c[$2]++; t[$2]+=$7} END {for (l in c) print l, c[l], t[l]}'"
        " service.log | sort",
        "sed-extract": "sed -E 's/^([^ ]+) ([A-Z]+) .*user=([a-z0-9]+).*/\\3 \\2 \\1/' service.log"
        " | tail -3",
        "sort-table": "tail -n +2 trips.csv | sort -t, -k3,3nr -k1,1n | head -3",
        "word-counts": "cat tree/unit[0-3]/*.py | tr -cs 'a-z' '\\n' | sort | uniq -c | sort -rn"
        " | head -3",
        "jq-filter": "jq -r 'select(.status == \"late\") | .ship.name' arrivals.jsonl | sort -u"
        " | wc -l",
        "jq-group": "jq -sc 'group_by(.status) | map({s: .[0].status, t: (map(.tons) | add)})'"
        " arrivals.jsonl",
        "columns": "cut -d, -f2,3 trips.csv | sort -t, -k1,1 -k2,2nr | head -2",
        "pieces": "grep -oE '[a-z]+=[a-z]+' service.log | wc -l",
        "awk-strings": 'awk \'{u = toupper($4); sub(/[0-9]+$/, "", u); c[substr(u, 6)]++}'
        " END {print length(c)}' service.log",
        "jq-print": "jq '{n, name: .ship.name}' arrivals.jsonl | tail -4",
        "base64": "base64 trips.csv | base64 -d | md5sum",
    },
    "scripts": {
        "arithmetic": "for ((t = 0, n = 1; n <= 40000; n++)); do t=$((t + n * n % 11)); done"
        "; echo $t",
        "read-loop": "head -4000 trips.csv | { sum=0; while IFS=, read -r id port miles rest; do"
        ' [[ $port == keel ]] && sum=$((sum + miles)); done; echo "$sum"; }',
        "recursion": "moves=0; hanoi() { local n=$1; ((n == 0)) && return; hanoi $((n - 1));"
        " moves=$((moves + 1)); hanoi $((n - 1)); }; hanoi 10; echo $moves",
        "per-file": 'for f in tree/unit[0-3]/*.py; do echo "$(basename "$f") $(wc -l < "$f")";'
        " done | tail -1",
        "small-pipes": 'for f in tree/unit[4-7]/*.py; do head -2 "$f" | tr -d " " | cut -c1-9;'
        " done | sort -u | wc -l",
    },
}


def _module(rng):
    lines = []
    for _ in range(rng.randint(12, 45)):
        subject, other = rng.sample(NOUNS, 2)
        lines.append(f"def {rng.choice(VERBS)}_{subject}({other}):")
        for _ in range(rng.randint(3, 9)):
            lines.append(
                f"    {rng.choice(NOUNS)} = {other}.{rng.choice(VERBS)}({rng.randrange(500)})"
            )
        if rng.random() < 0.012:
            lines.append(f"    # {rng.choice(['XXX', 'Obsolete', 'OBSOLETE'])} {subject}")
        lines += [f"    return {other}", ""]
    return "\n".join(lines)


def _log_line(rng):
    when = f"2026-05-{rng.randint(10, 30)}T{rng.randint(10, 23)}:{rng.randint(10, 59)}:07Z"
    level = rng.choices(["INFO", "WARN", "ERROR"], [15, 3, 1])[0]
    user = f"user={rng.choice(NOUNS[:24])}{rng.randrange(300)}"
    page = f"/{rng.choice(NOUNS[:24])}/{int(rng.expovariate(0.3))}"
    return f"{when} {level} node-{rng.randrange(9)} {user} {page} took {rng.randrange(2000)} ms\n"


def _arrival(rng, number):
    arrival = {
        "n": number,
        "status": rng.choices(["docked", "waiting", "late"], [6, 3, 1])[0],
        "tons": rng.randrange(5000),
        "ship": {"name": f"{rng.choice(NOUNS)}-{rng.randrange(80)}", "tug": rng.random() < 0.2},
        "holds": rng.sample(NOUNS, 3),
    }
    return json.dumps(arrival, ensure_ascii=False) + "\n"


def inputs(scale=1, seed=1):
    """About 17 MB at scale 1."""
    rng = random.Random(seed)
    units = range(max(5, int(20 * scale)))
    files = {f"tree/unit{u}/part{p}.py": _module(rng) for u in units for p in range(50)}
    files["todo.txt"] = "Paint the hull\nOil the Crane\n"
    files["service.log"] = "".join(_log_line(rng) for _ in range(int(100_000 * scale)))
    files["arrivals.jsonl"] = "".join(_arrival(rng, n) for n in range(int(20_000 * scale)))
    files["trips.csv"] = "id,port,miles,cargo\n" + "".join(
        f"{n},{rng.choice(NOUNS[:10])},{rng.randrange(90_000)},{rng.choice(NOUNS)}\n"
        for n in range(int(50_000 * scale))
    )
    return files

"""A small, messy project for scripts to work on."""

import json
import random

SAVED_AS = {
    "crlf.txt": b"name,qty\r\npear,3\r\n\r\napple,10\r\napple,10\r\nfig\t2 \r\n",
    "bom.csv": b"\xef\xbb\xbfid,city\n2,Z\xc3\xbcrich\n1,Oslo\n",
    "latin1.txt": b"caf\xe9 3\nplain 2\ngr\xf6\xdfe 1\ncaf\xe9 3\n",
    "unended.txt": b"beta 2\nalpha 1\ngamma 3",
    "utf8.txt": "Élan vital\n日本語 text\nnaïve café\xa0x\n😀 Straße\nélan e\u0301\n".encode(),
    "utf16.txt": "one,1\r\ntwo,2\r\n".encode("utf-16"),
    "mac.txt": b"one 1\rtwo 2\r",
    "data.bin": b"\x7fELF\0\1\2 text inside\n\xff\xfe\0more a\n",
    "empty.txt": b"",
}
ODD_NAMES = ["my notes.txt", "-dash.txt", "résumé (1).TXT", "it's.md", "a*b[1].txt", "new\nline"]


def _access_log(rng):
    paths = ["/", "/index.html", "/api/users?id=7&q=a%20b", "/api/orders", "/img/a.png", "/login"]
    return "".join(
        f"{rng.choice(['10.0.0.2', '10.0.0.11', '192.168.1.5', '172.16.4.20'])} - "
        f"{rng.choice(['-', 'ann'])} [{10 + n // 14}/Mar/2024:{n % 14 + 8:02}:{n * 7 % 60:02}:05 "
        f'+0000] "{rng.choice(["GET", "GET", "POST"])} {rng.choice(paths)} HTTP/1.1" '
        f"{rng.choice([200, 200, 200, 301, 404, 500])} {rng.choice(['-', n * 137, n * 1999])} "
        f'"-" "{rng.choice(["curl/8.1", "Mozilla/5.0 (X11; Linux)"])}"\n'
        for n in range(40)
    )


def _application_log(rng):
    events = [
        "INFO  [web] request done user=ann ms={}",
        "INFO  [db] query ok user=bob ms={}",
        "WARN  [db] slow query user=cy ms={}",
        "DEBUG [cache] miss key=k{}",
        'ERROR [web] failed: timeout ms={}\nTraceback:\n  File "app.py", line 7\nValueError: bad',
    ]
    return "".join(
        f"2024-03-{10 + n // 12}T{n % 12 + 9:02}:{n * 11 % 60:02}:30Z "
        f"{rng.choice(events).format(rng.randint(1, 2500))}\n"
        for n in range(30)
    )


_USERS = [
    {"id": 1, "name": "Ann", "age": 34, "tags": ["admin", "dev"], "address": {"city": "Oslo"}},
    {"id": 2, "name": "Bob Ray", "age": 27, "tags": [], "address": None, "active": False},
    {"id": 3, "name": "Zoë", "age": 41.5, "tags": ["dev"], "address": {"city": "Köln"}},
]
FILES = {
    "README.md": "# Demo\n\nA *small* tool. See [docs](docs/guide.md) and <https://example.com/a?b=1>."
    "\n\n## Install\n\n```sh\nmake install\n```\n\n## Usage\n\n- [ ] write docs\n- [x] ship v1.2.3"
    "\n\nMail ann@example.com or bob.ray@test.example.org.  \n",
    "docs/guide.md": "---\ntitle: Guide\ntags: [a, b]\n---\n# Guide\n\nThe quick brown fox jumps "
    "over the the lazy dog. The dog sleeps,\nand the fox runs away.\n\n\n| a | b |\n|---|---|\n"
    "| 1 | 2 |\n",
    "src/app.py": 'import os\nimport sys\nfrom util import load\n\n\nclass App:\n    """The app."""'
    "\n\n    def run(self, n=3):\n        # TODO: retry\n        return load(n) + 1  \n\n\n"
    'def main():\n    print("hi", sys.argv[1:])\n\n\nif __name__ == "__main__":\n    main()\n',
    "src/util.py": "import os\n\ndef load(n):\n\treturn n * 2  # FIXME(bob): tabs\n",
    "src/lib/core.c": '#include <stdio.h>\n/* a\n   comment */\nint main(void) {\n\tputs("x"); '
    "// todo\n\treturn 0;\n}\n",
    "src/lib/index.js": "const a = require('./a');\nfunction go(x) {\n  console.log(`v${x}`);\n}\n",
    "build/out.o": b"\0\1load\0",
    ".env": '# settings\nDB_HOST=localhost\nDB_PASS="p@ss w=rd"\n\nexport PORT=8080\n',
    ".gitignore": "build/\n*.tmp\n",
    "conf.ini": "[server]\nhost = example.com\nport=80\n; note\n\n[db]\nname = main\nport = 5432\n",
    "conf.yaml": "name: demo\nservices:\n  web:\n    image: nginx:1.25\n    ports:\n      - 80\n",
    "page.html": '<html><head><title>A &amp; B</title></head>\n<body><a href="/x">X</a> '
    '<a class="b" href="http://example.com/y">Y</a>\n<p>one\ntwo</p></body></html>\n',
    "access.log": _access_log(random.Random(1)),
    "app.log": _application_log(random.Random(2)),
    "sales.csv": "date,region,item,qty,price\n2024-01-05,north,pen,10,1.50\n2024-01-17,south,ink,"
    "3,12.25\n2024-02-02,north,pad,7,3\n2024-02-20,east,pen,,1.5\n2024-03-01,south,pen,25,1.45\n"
    "2024-03-09,North,ink,-2,12.25\n",
    "quoted.csv": 'id,name,note\n1,"Ray, Bob","said ""hi"""\n2,Ann,\n3,"Zoë","two\nlines"\n',
    "staff.tsv": "id\tname\tdept\tpay\n1\tAnn Lee\teng\t120000\n2\tBob\tops\t85000.5\n3\tCy\teng\t"
    "99000\n4\tDi\t\t70000\n",
    "users.json": json.dumps(_USERS, indent=2, ensure_ascii=False) + "\n",
    "package.json": '{"name":"demo","version":"1.2.3","scripts":{"test":"jest","build":"tsc -p ."},'
    '"dependencies":{"left-pad":"^1.3.0","@x/y":"~2.0.1"}}',
    "events.jsonl": "".join(
        json.dumps({"t": 1710000000 + n * 4000, "kind": kind, "user": f"u{n % 3}", "ms": n * 17})
        + "\n"
        for n, kind in enumerate(["view", "buy", "view", "error", "view", "buy"])
    ),
    "a.txt": "apple\nbanana\ncherry\ndate\nfig\n",
    "b.txt": "apple\nblueberry\ncherry\nfig\ngrape\n",
    "nums.txt": "10\n-3\n2.5\n7\n100\n7\n0\n1e2\n042\n",
    "grid.txt": "#..#\n.##.\n#.S.\n...E\n",
    "run.sh": '#!/bin/bash\necho "ran $# $*"\n',
    **{f"saved/{name}": content for name, content in SAVED_AS.items()},
    **{f"odd/{name}": f"in {number}\n" for number, name in enumerate(ODD_NAMES)},
}
SETUP = """
echo --sort=path > /tmp/.rgrc; export RIPGREP_CONFIG_PATH=/tmp/.rgrc
mkdir void; chmod 755 run.sh; ln -s a.txt link; ln -s src srcs; ln -s nowhere broken
find . -exec touch -h -d '2024-03-15 12:00' {} +
touch -d 2020-01-02 a.txt app.log; touch -d '2024-06-01 08:30' src/app.py
"""

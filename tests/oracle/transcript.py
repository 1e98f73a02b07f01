"""Scripts with what the real programs answered, since Debian has neither jq 1.7 nor yq 4.

A line that starts with "$ " is a script. Its output follows, then its error messages after "! ",
then a status other than 0 after "? ". To record afresh, with those programs on the PATH:

    python -m tests.oracle.transcript jq yq
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "virtual" / "commands" / "transcripts"
FILES = {
    "app.yaml": """\
# top comment
name: "web" # the name
version: 1.10
port: 0x1F90
when: 2024-01-02
tags: [a, 'b c']
spec:
  # about replicas
  replicas: 2
  debug: false
  items:
    - name: a # first
      image: 'x:1'
      cpu: 0.5
    # second
    - name: b
      image: y
      cpu: 2
      env:
  text: |
    one
    two
  folded: >-
    long line
""",
    "anchors.yaml": "base: &base\n  a: 1\n  b: [1, 2]\ncopy: *base\nlist:\n  - &x one\n  - *x\n",
    "many.yaml": "kind: A\nmetadata:\n  name: a\n---\n# two\nkind: B\nmetadata:\n  name: b\n",
    "k8s.yaml": """\
# The web tier.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {app: web, "app.kubernetes.io/part-of": shop}
  creationTimestamp: null
spec:
  replicas: 3 # scaled by hand
  template:
    spec:
      containers:
      - name: app
        image: "registry.example/app:1.20"
        args: ["--port", "8080", "-v"]
        env:
        - {name: DEBUG, value: "yes"}
        - name: MODE
          value: 'on'
        resources: {}
      - name: proxy
        image: nginx:1.25
        command:
        - sh
        - -c
        - |
          echo start

          exec nginx
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  8080: tcp
  empty: |
  blank: |+

  kept: |+
    a

  notes: >
    folded
    text

    second
  indented: |2
      deep
    flat
  mode: 0644
  big: 1234567890123456789
  ratio: 1.50
---
# Nothing here.
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  ports:
    - port: 80
      targetPort: http
""",
    "compose.yaml": """\
x-common: &common
  restart: always
  environment: &env
    TZ: UTC
    DEBUG: no
x-ports: &ports [80, 443]
version: &version "3.9"
services:
  web:
    <<: *common
    image: web
    ports: *ports
  worker:
    <<: *common
    restart: never
    environment:
      <<: *env
      QUEUE: jobs
    label: *version
""",
    "keys.yaml": "1: a\n'1': b\ntrue: c\n~: d\n? [x, y]\n: e\n1.0: f\nz: 0\n",
    "tags.yaml": "a: !Ref b\nc: !Sub |\n  x ${y}\nd: !!binary aGk=\ne: !!str 1\nf: !Join [a, b]\n",
    "over.yaml": "spec:\n  replicas: 5\n  extra: [1]\ntags: [z]\n",
    "page.md": "---\ntitle: Hi\n---\nbody\n",
    "a.json": '{"a":{"b":[1,"2",{"c":null}]},"s":"x"}\n',
    "rows.jsonl": '{"id":1,"v":1.50}\n{"id":2,"v":"x"}\n{"id":12345678901234567890,"v":1e3}\n',
    "a.toml": 'title = "x"\n\n[db]\nport = 1\nhosts = ["a", "b"]\n\n[[p]]\nn = 1\n\n[[p]]\nn = 2\n',
    "a.xml": '<?xml version="1.0"?>\n<r a="1"><i>1</i><i>2</i><e/></r>\n',
    "a.csv": 'a,b,c\n1,x y,true\n2,"q,r",false\n',
    "a.properties": "a.b = 1\nl.0=x\nurl=http://h/\n",
    "lib/m.jq": 'module {"v": 1};\nimport "d" as $d {search: "./"};\ndef twice(f): f | f;\n'
    "def data: $d;\n",
    "lib/d.json": '{"k": 1} 2\n',
}


def render(stdout, stderr, status):
    def lines(data, mark):
        text = data.decode(errors="backslashreplace").replace("\0", "␀").replace("\r", "␍")
        text = text if text.endswith("\n") or not text else text + "␄\n"
        return "".join(f"{mark}{line}\n" for line in text.split("\n")[:-1])

    return lines(stdout, "") + lines(stderr, "! ") + (f"? {status}\n" if status else "")


def cases(name):
    text = "\n" + (FOLDER / f"{name}.txt").read_text(encoding="utf-8").removesuffix("\n")
    return [tuple((case + "\n").split("\n", 1)) for case in text.split("\n$ ")[1:]]


def record(script):
    with tempfile.TemporaryDirectory() as folder:
        for name, content in FILES.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(content, encoding="utf-8")
        done = subprocess.run(
            ["bash", "-c", f"ulimit -v 4000000; {script}"],
            cwd=folder,
            env={"PATH": os.environ["PATH"], "HOME": folder, "LC_ALL": "C.UTF-8", "TZ": "UTC"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=5,
            check=False,
        )
    return f"$ {script}\n" + render(done.stdout, done.stderr, done.returncode)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        recorded = "".join(record(script) for script, _ in cases(name))
        (FOLDER / f"{name}.txt").write_text(recorded, encoding="utf-8")

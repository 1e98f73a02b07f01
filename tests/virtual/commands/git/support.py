"""What the tests of git share."""

# Fixed people and times make the ids of objects the same on both sides.
SETUP = r"""
git config --global user.name 'Ann Lee'; git config --global user.email ann@example.com
git config --global init.defaultBranch main; export GIT_EDITOR=true; now=1700000000
tick() { now=$((now + 4000)); export GIT_{AUTHOR,COMMITTER}_DATE="$now +0100"; }; tick
save() { tick; git add -A && git commit -qm "$@"; }
fresh() { cd /workspace; rm -rf r; mkdir r; cd r; git init -q; }
small() {
  fresh; mkdir -p src/deep docs; seq 30 > n.txt; echo '# Title' > README.md; echo guide > docs/a.md
  printf 'import os\n\n\ndef one():\n    a = 1\n    b = 2\n    c = 3\n' > src/app.py
  printf '    return a\n\n\ndef two():\n    x = 1\n    y = 2\n    return x\n' >> src/app.py
  echo deep > src/deep/d.txt; printf '*.log\nbuild/\n' > .gitignore; save 'First'
  sed -i s/^15$/fifteen/ n.txt; save 'Second' -m 'With a body.'
}
"""
SETUP += r"""
forked() {
  small; git checkout -qb topic; sed -i s/^2$/two/ n.txt; save 'Topic one'
  echo t > t.txt; GIT_AUTHOR_NAME=Bo GIT_AUTHOR_EMAIL=bo@x.org save 'Topic two'
  git checkout -q main; sed -i s/^28$/late/ n.txt; save 'Main one'; tick
}
clashing() { forked; sed -i s/^2$/TWO/ n.txt; save 'Main two'; tick; }
"""

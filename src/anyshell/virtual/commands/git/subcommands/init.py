"""init."""

from __future__ import annotations

from anyshell.gitformat import git_directory, is_valid_ref
from anyshell.virtual.lib.streams import encode

from ..core.arguments import Arguments, subcommand
from ..core.errors import Fatal, Stop, Unsupported
from ..core.session import Git

_FOLDERS = ("branches", "hooks", "info", "objects/info", "objects/pack", "refs/heads", "refs/tags")


def create_repository(git: Git, directory: str, branch: str, *, bare: bool) -> None:
    if not is_valid_ref(f"refs/heads/{branch}"):
        raise Fatal(f"invalid initial branch name: '{branch}'")
    for folder in _FOLDERS:
        git.process.makedirs(f"{directory}/{folder}")
    config = (
        f"[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = {str(bare).lower()}\n"
    )
    for name, text in {
        "config": config + "\tlogallrefupdates = true\n" * (not bare),
        "description": "Unnamed repository\n",
        "info/exclude": "# Patterns to ignore in this repository alone, one a line.\n",
        "HEAD": f"ref: refs/heads/{branch}\n",
    }.items():
        if not git.files.exists(f"{directory}/{name}"):
            git.files.write(f"{directory}/{name}", encode(text))


@subcommand(
    "init [-q] [--bare] [-b <branch-name>] [<directory>]",
    "-q,--quiet --bare -b,--initial-branch= --object-format= --template=",
)
def init(git: Git, given: Arguments) -> None:
    if given.operands[1:]:
        raise Stop(f"usage: git {init.usage}", 129)
    if given.get("object-format", "sha1") != "sha1" or given.get("template"):
        raise Unsupported("--template" if given.get("template") else "--object-format=sha256")
    top, bare = git.absolute("".join(given.operands)), "bare" in given
    git.found = None
    directory = git.absolute(git.env.get("GIT_DIR") or (top if bare else f"{top.rstrip('/')}/.git"))
    directory = directory if bare else git_directory(git.files, top) or directory
    exists = git.files.exists(f"{directory}/HEAD")
    branch = given.get("initial-branch") or git.config.get("init.defaultbranch", "master")
    create_repository(git, directory, branch, bare=bare)
    if "quiet" not in given:
        git.say(
            f"{'Reinitialized existing' if exists else 'Initialized empty'} Git "
            f"repository in {directory}/"
        )

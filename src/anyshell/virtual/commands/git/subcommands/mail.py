"""format-patch and am."""

from __future__ import annotations

import re
from email import message_from_bytes
from email.header import decode_header, make_header
from email.utils import unquote
from posixpath import join

from anyshell.gitformat import Commit, Person
from anyshell.virtual.lib.streams import decode, encode

from ..core.ancestry import between
from ..core.arguments import Arguments, subcommand
from ..core.dates import exact_date
from ..core.errors import Fatal, Stop, hint
from ..core.messages import file_name_of, subject_of, tidied, with_trailer
from ..core.pathspec import Pathspec
from ..core.revisions import Tip
from ..core.session import VERSION, Git
from ..core.staging import Staging
from ..diffs.output import refined, rendered
from ..diffs.pairs import Pair, staged_changes, tree_changes
from ..diffs.settings import DIFF_OPTIONS, DiffSettings
from ..history.identity import also_among
from ..history.mail import as_mail
from ..history.walking import Walk, chosen_tips
from ..merging.applying import Application
from ..merging.switching import reset_to
from .apply import read_patches

_LONGEST_NAME = 63
_MAIL_START = re.compile(rb"(?m)^(?=From \S+ .*\d\d:\d\d:\d\d \d{4}\r?$)")
_PATCH_START = re.compile(rb"(?m)^(?:---[ \t\r]*$|--- \S|diff -|Index: )")


def _chosen(git: Git, given: Arguments) -> tuple[list[Commit], Pathspec]:
    tips, paths = chosen_tips(git, given, default="max-count" in given or "root" in given)
    if len(tips) == 1 and not given.any("max-count", "root"):
        tips = [tips[0]._replace(excluded=True), Tip(git.head or tips[0].oid, "HEAD")]
    given.update({"no-merges": "", "reverse": ""})
    commits = list(Walk(git, given, tips, pathspec := Pathspec.of(git, paths)).commits())
    if "ignore-if-in-upstream" in given:
        upstream = between(
            git, [it.oid for it in tips if not it.excluded], [it.oid for it in tips if it.excluded]
        )
        twins = also_among(git, commits, upstream)
        commits = [commit for commit in commits if commit not in twins]
    return commits, pathspec


@subcommand(
    "format-patch [<options>] [<since> | <revision-range>]",
    DIFF_OPTIONS.replace("-p,-u,--patch -s,--no-patch", "")
    + """--stdout -o,--output-directory= -n,--numbered -N,--no-numbered --start-number= -q --root
    --max-count= -p,--no-stat -s,--signoff -k,--keep-subject --subject-prefix= --rfc --suffix=
    -v,--reroll-count= --signature= --zero-commit --numbered-files --ignore-if-in-upstream""",
    numeric="max-count",
)
def format_patch(git: Git, given: Arguments) -> None:
    commits, pathspec = _chosen(git, given)
    quiet = given.pop("quiet", given.get("q")) is not None
    settings = DiffSettings(git, given, () if "no-stat" in given else ("stat", "summary"))
    if settings.forms == {"patch"} and "no-stat" not in given:
        settings.forms |= {"stat", "summary"}
    settings.forms.add("patch")
    settings.width = 72
    if "no-binary" not in given:
        given["binary"] = ""
    first, version = (
        given.number("start-number", 1),
        f"v{given['reroll-count']}" if "reroll-count" in given else "",
    )
    total, signature = (
        first + len(commits) - 1,
        given.get("signature", VERSION * ("no-signature" not in given)),
    )
    label = given.get(
        "subject-prefix",
        "RFC PATCH" if "rfc" in given else git.config.get("format.subjectprefix", "PATCH"),
    )
    mails = []
    for number, commit in enumerate(commits, first):
        old = git.tree_of(next(iter(commit.parents), None))
        pairs: list[Pair] = refined(
            git, tree_changes(git, old, commit.tree, pathspec), settings, old
        )
        count = f"{number:0{len(str(total))}}/{total}" * given.flag("numbered", len(commits) > 1)
        tag = " ".join(filter(None, (label, version, count))) * ("keep-subject" not in given)
        message = commit.message
        if "signoff" in given:
            message = with_trailer(
                message, "Signed-off-by: {} <{}>".format(*git.person("committer"))
            )
        head = as_mail(commit, tag and f"[{tag}] ", message, "0" * 40 * ("zero-commit" in given))
        head += "---\n" if "stat" in settings.forms else "\n"
        mail = (
            encode(head)
            + b"".join(rendered(git, pairs, settings))
            + encode(signature and f"-- \n{signature}\n\n")
        )
        if given.any("stdout", "output"):
            mails += [mail] * bool(pairs)
            continue
        suffix = given.get("suffix", ".patch")
        title = file_name_of(message.partition("\n")[0])
        name = f"{version}{'-' * bool(version)}{number:04}-{title}"
        name = (
            str(number)
            if "numbered-files" in given
            else name[: _LONGEST_NAME - len(suffix)] + suffix
        )
        path = join(given.get("output-directory", ""), name)
        git.files.write(git.absolute(path), mail * bool(pairs))
        git.say(f"{path}\n" * (not quiet), "")
    if "output" in given:
        git.process.write_file(git.absolute(given["output"]), b"\n".join(mails))
    else:
        git.write(b"\n".join(mails))


def _read_mail(git: Git, data: bytes) -> tuple[Person, str, bytes]:
    """The author, the message and the patch."""
    mail = message_from_bytes(data)
    headers = {
        key: " ".join(str(make_header(decode_header(mail.get(key, "")))).split())
        for key in ("From", "Subject", "Date")
    }
    name, _, email = headers["From"].removesuffix(">").rpartition("<")
    name = unquote(name.strip())
    if not email:
        raise Stop("Patch format detection failed.", 128)
    body = mail.get_payload(decode=True)
    body = body if isinstance(body, bytes) else b""
    cut = found.start() if (found := _PATCH_START.search(body)) else len(body)
    author = git.person("author")._replace(name=name or email, email=email)
    if headers["Date"]:
        time, zone = exact_date(headers["Date"], git.env)
        author = author._replace(time=time, zone=zone)
    subject = re.sub(r"^(?:\s*(?:\[[^]]*\]|[Rr][Ee]:))*\s*", "", headers["Subject"])
    return author, tidied(f"{subject}\n\n{decode(body[:cut])}"), body[cut:]


def _apply_mails(git: Git, given: Arguments, is_resolved: bool) -> None:
    number, last = (int(git.state(f"rebase-apply/{name}") or 0) for name in ("next", "last"))
    while number <= last:
        git.set_state("rebase-apply/next", f"{number}\n")
        author, message, patch = _read_mail(
            git, encode(git.state(f"rebase-apply/{number:04}") or "")
        )
        subject, staging, head = subject_of(message), git.the(Staging), git.head
        git.say(f"Applying: {subject}\n" * ("quiet" not in given), "")
        if not is_resolved:
            given["index"] = ""
            application, patches = Application(git, given), read_patches(git, given, patch)
            if len(application.check(patches)) < len(patches) or application.write(patches):
                git.say(f"Patch failed at {number:04} {subject}")
                git.say('When you have resolved this problem, run "git am --continue".')
                git.say('If you prefer to skip this patch, run "git am --skip" instead.')
                git.say('To restore the original branch and stop patching, run "git am --abort".')
                raise Stop(
                    hint("Use 'git am --show-current-patch=diff' to see the failed patch"), 128
                )
        elif staging.index.conflicts or not staged_changes(git, git.tree_of(head)):
            raise Stop(
                "No changes, or some that are unmerged - did you forget to use 'git add'?", 128
            )
        if "signoff" in given:
            message = with_trailer(
                message, "Signed-off-by: {} <{}>".format(*git.person("committer"))
            )
        git.set_ref(
            "HEAD",
            git.write_commit(staging.write_tree(), [head] if head else [], message, author),
            f"am: {subject}",
        )
        number, is_resolved = number + 1, False
    git.drop_state("rebase-apply")


@subcommand(
    "am [<options>] [<mbox>...] | --continue | --skip | --abort",
    "-3,--3way -q,--quiet -s,--signoff -p= --directory= --ignore-whitespace "
    "--keep-cr -r,--continue,--resolved --skip --abort --show-current-patch[=]",
)
def am(git: Git, given: Arguments) -> None:
    action, number = (
        given.last("continue", "skip", "abort", "show-current-patch"),
        git.state("rebase-apply/next"),
    )
    if bool(action) != bool(number):
        raise Fatal(
            "Resolve operation not in progress, we are not resuming."
            if action
            else "previous rebase directory .git/rebase-apply still exists but mbox given."
        )
    if action == "show-current-patch":
        mail = encode(git.state(f"rebase-apply/{int(number or 0):04}") or "")
        git.write(_read_mail(git, mail)[2] if given[action] == "diff" else mail)
        return
    if action == "abort":
        reset_to(git, git.refs.get("ORIG_HEAD"), "merge")
        git.drop_state("rebase-apply")
        return
    if action == "skip":
        reset_to(git, git.head, "merge")
        git.set_state("rebase-apply/next", f"{int(number or 0) + 1}\n")
    elif not action:
        if staged := staged_changes(git, git.tree_of(git.head)):
            raise Fatal(
                f"Dirty index: cannot apply patches (dirty: {' '.join(it.path for it in staged)})"
            )
        mails = [
            it
            for name in given.operands or ["-"]
            for it in _MAIL_START.split(git.read_input(name))
            if it
        ]
        mails = mails if "keep-cr" in given else [mail.replace(b"\r\n", b"\n") for mail in mails]
        for mail in mails:
            _read_mail(git, mail)
        state = {f"{n:04}": decode(mail) for n, mail in enumerate(mails, 1)}
        for name, text in (
            state | {"next": "1\n", "last": f"{len(mails)}\n", "applying": ""}
        ).items():
            git.set_state(f"rebase-apply/{name}", text)
        if head := git.head:
            git.refs.set("ORIG_HEAD", head)
    _apply_mails(git, given, action == "continue")

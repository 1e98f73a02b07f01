"""What to tell a model that runs a well-known program which the in-memory runtime lacks."""

_NATIVE = "it needs a runtime with real programs (jail, docker, ssh, kubernetes, vercel or local)"

_ADVICE = {
    "hg svn": "use git here; otherwise",
    "perl ruby php lua": "use sed, awk or python3 here; otherwise",
    "pipx uv poetry conda": "use pip and python3 -m venv here; otherwise",
    "apt apt-get apk yum dnf brew dpkg npm npx yarn pnpm": "nothing can be installed here;",
    "vi vim nano emacs ed": "edit with sed -i, patch or a here-document; as an editor",
    "node nodejs js-exec deno": "use python3, or have the caller turn JavaScript on; otherwise",
    "sudo su": "run the command without it; for another user",
    "man info": "use PROGRAM --help; for manuals",
    "watch": "use a loop with sleep; otherwise",
    "rsync": "use cp -a; otherwise",
    "make cmake gcc g++ cc clang cargo rustc go java javac mvn docker kubectl ssh scp openssl "
    "psql mysql ffmpeg convert pandoc pdftotext tmux screen top free ping dig host "
    "ip ifconfig systemctl crontab mount uptime w pstree cpio zstd 7z": "",
}


def advice_for(program: str) -> str | None:
    """A line to `Process.report` after "command not found", or `None` for an unknown name."""
    for names, advice in _ADVICE.items():
        if program in names.split():
            return f"{program} is not in this in-memory sandbox: {advice} {_NATIVE}".replace(
                ":  ", ": "
            )
    return None

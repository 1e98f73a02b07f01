"""JavaScript on QuickJS, compiled to WebAssembly, with the everyday parts of Node's library."""

PROGRAMS = {"node": "programs:node", "js-exec": "programs:js_exec"}


def prepare() -> None:
    """Does now the build that the first JavaScript command would."""
    from .installation import install

    install()

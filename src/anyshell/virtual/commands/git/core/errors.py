"""The ways in which a subcommand gives up."""


class Stop(Exception):
    """Ends git with a status, and with the text on standard error."""

    def __init__(self, text: str, status: int = 1) -> None:
        super().__init__(text)
        self.status = status


class Fatal(Stop):
    def __init__(self, message: str, status: int = 128) -> None:
        super().__init__(f"fatal: {message}", status)


class Unsupported(Fatal):
    """Real Git can do it. The caller hears of this even if standard error is redirected."""

    def __init__(self, what: str, status: int = 128) -> None:
        super().__init__(f"{what} is not supported in this sandbox", status)


def hint(text: str) -> str:
    return "\n".join(f"hint: {line}" for line in text.split("\n"))

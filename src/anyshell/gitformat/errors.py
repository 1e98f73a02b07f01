"""What reading a repository can raise, besides `OSError`."""


class RepositoryError(Exception):
    """The repository cannot be used. The message says why."""


class DamagedRepository(RepositoryError):
    """A file breaks its format, or goes past a bound that real repositories stay within."""


class MissingObject(RepositoryError):
    """No object has this id."""

    def __init__(self, oid: str) -> None:
        super().__init__(f"unable to read {oid}")
        self.oid = oid

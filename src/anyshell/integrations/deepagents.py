"""A sandbox backend for deepagents."""

from __future__ import annotations

from deepagents.backends.protocol import (
    EditResult,
    ExecuteResponse,
    FileDownloadResponse,
    FileUploadResponse,
)
from deepagents.backends.sandbox import BaseSandbox

from anyshell.sandbox.aio import in_thread
from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.job import DEFAULT_TIMEOUT
from anyshell.sandbox.restricted import RestrictedSandbox

from .common import texts

__all__ = ["AnyshellBackend", "as_sandbox"]

_ERRORS = {
    FileNotFoundError: "file_not_found",
    IsADirectoryError: "is_directory",
    PermissionError: "permission_denied",
    NotADirectoryError: "invalid_path",
}


def _reason(error: OSError) -> str:
    return _ERRORS.get(type(error)) or error.strerror or str(error)


class AnyshellBackend(BaseSandbox):
    """deepagents builds its file tools on the sandbox's `python3`. This never closes it."""

    def __init__(self, sandbox: RestrictedSandbox, *, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.sandbox = sandbox.restricted()
        self._id = sandbox.id if isinstance(sandbox, Sandbox) else f"{sandbox.runtime}:{id(self):x}"
        self._timeout = timeout

    @property
    def id(self) -> str:
        return self._id

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        seconds = self._timeout if timeout is None else timeout or None  # 0 is no limit
        result = self.sandbox.run(f"exec 2>&1; {command}", timeout=seconds)
        late = f"\n[Timed out after {seconds} seconds.]" if result.timed_out else ""
        return ExecuteResponse("".join(texts(result)) + late, result.exit_code, result.truncated)

    async def aexecute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        return await in_thread(self.execute, command, timeout=timeout)

    def edit(
        self, file_path: str, old_string: str, new_string: str, replace_all: bool = False
    ) -> EditResult:
        with self.sandbox.editing():
            return super().edit(file_path, old_string, new_string, replace_all)

    async def aedit(
        self, file_path: str, old_string: str, new_string: str, replace_all: bool = False
    ) -> EditResult:
        return await in_thread(self.edit, file_path, old_string, new_string, replace_all)

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        return [self._upload(path, content) for path, content in files]

    def _upload(self, path: str, content: bytes) -> FileUploadResponse:
        if not path.startswith("/"):
            return FileUploadResponse(path, "invalid_path")
        try:
            self.sandbox.write_bytes(path, content)
        except OSError as error:
            return FileUploadResponse(path, _reason(error))
        return FileUploadResponse(path)

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        return [self._download(path) for path in paths]

    def _download(self, path: str) -> FileDownloadResponse:
        if not path.startswith("/"):
            return FileDownloadResponse(path, error="invalid_path")
        try:
            return FileDownloadResponse(path, self.sandbox.read_bytes(path))
        except OSError as error:
            return FileDownloadResponse(path, error=_reason(error))


as_sandbox = AnyshellBackend

"""What to tell a model whose program failed for want of a module."""

_ELSEWHERE = "runtimes with real processes (jail, docker, ssh, kubernetes, vercel, local)"
_NATIVE = """
    PIL cffi cryptography cv2 duckdb fitz grpc h5py jax lxml matplotlib numba numpy orjson
    pandas polars psutil psycopg2 pyarrow pydantic pydantic_core regex scipy seaborn sklearn
    statsmodels tensorflow tiktoken torch transformers ujson xgboost
"""
_PURE = """
    attr bs4 chardet click dateutil django docx dotenv flask httpx hypothesis jinja2 jsonschema
    markdown networkx openpyxl packaging pypdf pytest pytz requests rich setuptools six sqlalchemy
    sympy tabulate toml tqdm typing_extensions yaml aiohttp uvicorn
"""
_NOT_BUILT = "_curses _dbm _gdbm _interpreters _tkinter _zstd curses tkinter"


def advice_for(error: BaseException) -> str | None:
    if type(error).__module__ == "sqlite3" and str(error).startswith("no such module: "):
        return f"this SQLite has no full-text search or R-trees; use LIKE, or the {_ELSEWHERE}"
    if isinstance(error, ModuleNotFoundError):
        if "needs native code" in str(error):  # from a package of the host's environment
            return None
        name = error.name or ""
    elif isinstance(error, SystemExit) and isinstance(error.code, str):
        name = error.code.partition(": No module named ")[2]  # from `python -m`
    else:
        return None
    name = name.partition(".")[0]
    if name in _NATIVE.split():
        return (
            f"{name} has native code, which this in-memory sandbox cannot load; "
            f"use the standard library here, or one of the {_ELSEWHERE}"
        )
    if name in _PURE.split():
        return (
            f"{name} is not in this sandbox; pip installs it if the network policy allows an "
            "index, or the caller can add it with python_packages=[...]"
        )
    if name in _NOT_BUILT.split():
        return (
            f"{name.lstrip('_')} is not in this in-memory sandbox; it needs one of the {_ELSEWHERE}"
        )
    return None

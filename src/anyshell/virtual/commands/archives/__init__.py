"""Archivers and compressors."""

PROGRAMS: dict[str, str] = {}

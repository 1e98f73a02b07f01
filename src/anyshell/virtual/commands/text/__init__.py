"""Filters over lines and bytes."""

PROGRAMS: dict[str, str] = {}

"""The numbers that Linux gives the devices in /dev."""

from __future__ import annotations

DEVICE_NUMBERS = {"null": 3, "zero": 5, "full": 7, "random": 8, "urandom": 9}

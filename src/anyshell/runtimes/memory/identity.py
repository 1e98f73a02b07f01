"""Numbers the in-memory sandboxes of one application, wherever they run."""

from itertools import count

sandbox_numbers = count(1)

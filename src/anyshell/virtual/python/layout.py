"""Where the interpreter's parts are: in its folder in the cache, and in a sandbox."""

MODULE = "python.cwasm"
MEMORY = "memory"
MANIFEST = "addresses.json"
LIBRARY = "library"

VERSION = "3.14.0"
STANDARD_LIBRARY = "/usr/lib/python3.14"
PACKAGES = "/usr/lib/python3/dist-packages"
TIME_ZONES = "/usr/share/zoneinfo"

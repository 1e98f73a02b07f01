"""Where the interpreter's parts are: in the cache, in its own memory and in a sandbox."""

LIBRARY = "library"

# shim.wat reads this address. It and objects.wat have others up to 0xB0000.
HAS_TIME_ZONE = 0x80000

VERSION = "3.14.0"
STANDARD_LIBRARY = "/usr/lib/python3.14"
PACKAGES = "/usr/local/lib/python3.14/site-packages"
COMMANDS = "/usr/local/bin"
TIME_ZONES = "/usr/share/zoneinfo"

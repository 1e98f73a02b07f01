"""What the machine says of itself. None of it is the host's."""

from __future__ import annotations

from anyshell.virtual.kernel import HOSTNAME, Failure, Process
from anyshell.virtual.lib.operands import limit_operands
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.quoting import curly_quote

_MACHINE = "x86_64"
_UNKNOWN = "unknown"
_FACTS = {
    "kernel-name": "Linux",
    "nodename": HOSTNAME,
    "kernel-release": "6.1.0-anyshell",
    "kernel-version": "#1 anyshell",
    "machine": _MACHINE,
    "processor": _UNKNOWN,
    "hardware-platform": _UNKNOWN,
    "operating-system": "GNU/Linux",
}
_NAMESPACES = {"@dns": 0, "@url": 1, "@oid": 2, "@x500": 4}


@command(
    "uname [OPTION]...",
    "Describe the system.",
    {
        "-a --all": "all that is known",
        "-s --kernel-name": "the kernel's name (the default)",
        "-n --nodename": "the machine's name",
        "-r --kernel-release": "the kernel's release",
        "-v --kernel-version": "the kernel's version",
        "-m --machine": "the kind of hardware",
        "-p --processor": "the kind of processor",
        "-i --hardware-platform": "the platform",
        "-o --operating-system": "the operating system",
    },
    differences="the answers are fixed, whatever the host is.",
)
def uname(process: Process, options: Options) -> int:
    limit_operands(options.operands, 0)
    if "all" in options:
        facts = [fact for fact in _FACTS.values() if fact != _UNKNOWN]
    else:
        facts = [fact for key, fact in _FACTS.items() if key in (options or ["kernel-name"])]
    process.print(" ".join(facts))
    return 0


@command("arch", "Print the kind of hardware, as uname -m does.")
def arch(process: Process, options: Options) -> int:
    limit_operands(options.operands, 0)
    process.print(_MACHINE)
    return 0


@command(
    "hostname [OPTION]",
    "Print the machine's name.",
    {
        "-a --alias": "its other names",
        "-A --all-fqdns": "its names on the network",
        "-d --domain": "its domain",
        "-f --fqdn --long": "its full name",
        "-i --ip-address": "the address of its name",
        "-I --all-ip-addresses": "its addresses on the network",
        "-s --short": "its name up to the first dot",
    },
    usage_status=255,
    version="3.23",
)
def hostname(process: Process, options: Options) -> int:
    if options.operands:
        raise Failure("you must be root to change the host name")
    answers = dict.fromkeys(("alias", "all-fqdns", "all-ip-addresses"), "") | {
        "ip-address": "127.0.0.1"
    }
    question = next(reversed(options), "")
    if question != "domain":
        process.print(answers.get(question, HOSTNAME))
    return 0


@command(
    "nproc [OPTION]...",
    "Print how many processors there are.",
    {"--all": "count all, whatever OMP_NUM_THREADS says", "--ignore=N": "leave out N if possible"},
    differences="processes take turns on one processor.",
)
def nproc(process: Process, options: Options) -> int:
    limit_operands(options.operands, 0)
    ignored, threads = options.get("ignore", "0"), process.env.get("OMP_NUM_THREADS", "")
    if not ignored.isdecimal():
        raise Failure(f"invalid number: {curly_quote(ignored)}")
    count = int(threads[:9]) if threads.isdecimal() and "all" not in options else 1
    process.print(str(max(count - int(ignored[:9]), 1)))
    return 0


@command(
    "uuidgen [OPTION]...",
    "Print a new UUID.",
    {
        "-r --random": "a random one (the default)",
        "-t --time": "one made from the time",
        "-n --namespace=UUID": "with -m or -s: a UUID, @dns, @url, @oid or @x500",
        "-N --name=NAME": "with -m or -s: the name to hash",
        "-m --md5": "one hashed with MD5",
        "-s --sha1": "one hashed with SHA-1",
        "-x --hex": "NAME is hexadecimal",
    },
    version="from util-linux 2.38.1",
)
def uuidgen(process: Process, options: Options) -> int:
    import uuid

    hashing = options.last("md5", "sha1")
    if len({bool(hashing), "namespace" in options, "name" in options}) > 1:
        raise Failure("--namespace, --name and one of --md5 and --sha1 go together")
    made = uuid.uuid4()
    if hashing:
        import hashlib

        space, name = options["namespace"], options["name"]
        if space in _NAMESPACES:
            space = f"6ba7b81{_NAMESPACES[space]}-9dad-11d1-80b4-00c04fd430c8"
        try:
            data = (
                bytes.fromhex(name) if "hex" in options else name.encode(errors="surrogateescape")
            )
            digest = hashlib.new(
                hashing, uuid.UUID(space).bytes + data, usedforsecurity=False
            ).digest()
        except ValueError:
            raise Failure("the namespace is no UUID, or the name is not hexadecimal") from None
        made = uuid.UUID(bytes=digest[:16], version=3 if hashing == "md5" else 5)
    elif "time" in options:
        made = uuid.uuid1(made.node | 1 << 40, made.clock_seq)  # never the host's address
    process.print(str(made))
    return 0

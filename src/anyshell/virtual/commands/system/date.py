from __future__ import annotations

from time import time_ns

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.dates import UTC, Zone, strftime, zone_of
from anyshell.virtual.lib.dates.parsing import parse_date
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote, quote_if_needed
from anyshell.virtual.lib.streams import Inputs, Output, decode, line_batches

_DEFAULT = "%a %b %e %H:%M:%S %Z %Y"
_ISO = {
    "hours": "%Y-%m-%dT%H%:z",
    "minutes": "%Y-%m-%dT%H:%M%:z",
    "date": "%Y-%m-%d",
    "seconds": "%Y-%m-%dT%H:%M:%S%:z",
    "ns": "%Y-%m-%dT%H:%M:%S,%N%:z",
    "": "%Y-%m-%d",
}
_RFC_3339 = {"date": "%Y-%m-%d", "seconds": "%Y-%m-%d %H:%M:%S%:z", "ns": "%Y-%m-%d %H:%M:%S.%N%:z"}


@command(
    "date [OPTION]... [+FORMAT]",
    "Print the time in FORMAT, as for strftime, with %N for nanoseconds. TZ names the zone.",
    {
        "-d --date=TEXT": "the time that TEXT describes, such as '2024-01-31 +1 month'",
        "--debug": None,
        "-f --file=FILE": "as -d for each line of FILE",
        "-I[=PRECISION]": "ISO 8601, to the date, hours, minutes, seconds or ns",
        "--iso-8601[=PRECISION]": "as -I",
        "--resolution": "the smallest step of the clock",
        "-R --rfc-email --rfc-822 --rfc-2822": "as in e-mail",
        "--rfc-3339=PRECISION": "RFC 3339, to the date, seconds or ns",
        "-r --reference=FILE": "the modification time of FILE",
        "-s --set=TEXT": "set the clock, which only root may",
        "-u --utc --uct --universal": "use UTC",
    },
)
def date(process: Process, options: Options) -> int:
    if len(options.keys() & {"date", "file", "reference", "resolution"}) > 1:
        raise UsageError("the options to specify dates for printing are mutually exclusive")
    layout = _layout(options).replace("%-N", "%N")
    zone = UTC if "utc" in options else zone_of(process.env)
    if "file" in options:
        return _show_each_line(process, options["file"], layout, zone)
    if "reference" in options:
        try:
            moment = process.stat(options["reference"]).st_mtime_ns
        except OSError as error:
            raise Failure(f"{quote_if_needed(options['reference'])}: {error.strerror}") from None
    elif key := options.last("date", "set"):
        moment = _parse(options[key], zone)
    else:
        moment = 1 if "resolution" in options else time_ns()
    if "set" in options:
        process.error("cannot set date: Operation not permitted")
    process.print(_show(layout, moment, zone))
    return int("set" in options)


def _layout(options: Options) -> str:
    layouts = []
    for key, value in options.ordered:
        if key in ("I", "iso-8601"):
            layouts.append(Options({"iso-8601": value}).choice("iso-8601", _ISO, ""))
        elif key == "rfc-3339":
            layouts.append(options.choice(key, _RFC_3339, ""))
        elif key == "rfc-email":
            layouts.append("%a, %d %b %Y %H:%M:%S %z")
    if len(options.operands) > 1:
        raise UsageError(f"extra operand {curly_quote(options.operands[1])}")
    for operand in options.operands:
        if operand.startswith("+"):
            layouts.append(operand[1:])
        elif options.keys() & {"date", "file", "reference", "set"}:
            raise UsageError(
                f"the argument {curly_quote(operand)} lacks a leading '+';\n"
                "when using an option to specify date(s), any non-option\n"
                "argument must be a format string beginning with '+'"
            )
        elif operand.partition(".")[0].isdigit() and len(operand) >= 8:
            raise Failure("cannot set date: Operation not permitted")
        else:
            raise Failure(f"invalid date {curly_quote(operand)}")
    if len(layouts) > 1:
        raise Failure("multiple output formats specified")
    return layouts[0] if layouts else "%s.%N" if "resolution" in options else _DEFAULT


def _parse(text: str, zone: Zone) -> int:
    moment = parse_date(text, zone)
    if moment is None:
        raise Failure(f"invalid date {curly_quote(text)}")
    return moment


def _show(layout: str, moment: int, zone: Zone) -> str:
    try:
        return strftime(layout, zone.local_ns(moment))
    except OverflowError:
        raise Failure(f"time ‘{moment // 10**9}’ is out of range") from None


def _show_each_line(process: Process, path: str, layout: str, zone: Zone) -> int:
    inputs = Inputs(process, [path])
    for _, file in inputs:
        for lines in line_batches(process, file):
            with Output(process) as output:
                for line in lines:
                    try:
                        output.print(_show(layout, _parse(decode(line), zone), zone))
                    except Failure as problem:
                        output.flush()
                        process.error(problem.message)
                        inputs.status = 1
    return inputs.status

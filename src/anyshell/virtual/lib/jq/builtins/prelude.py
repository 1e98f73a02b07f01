"""The builtins that are written in jq."""

from functools import cache

from ..code import Scope
from ..functions import Function
from ..parser import Definition, Parser

PRELUDE = {
    "IN/1": "IN(choices): . as $wanted | any(choices; . == $wanted)",
    "IN/2": "IN(items; choices): any(items == choices; .)",
    "INDEX/1": "INDEX(key): INDEX(.[]; key)",
    "INDEX/2": "INDEX(rows; key): reduce (rows | . as $row | key | [tostring, $row])"
    " as [$key, $row] ({}; .[$key] = $row)",
    "JOIN/2": "JOIN($table; key): [JOIN($table; .[]; key)]",
    "JOIN/3": "JOIN($table; rows; key): rows | [., $table[key]]",
    "JOIN/4": "JOIN($table; rows; key; merge): JOIN($table; rows; key) | merge",
    "add/1": "add(items): [items] | add",
    "all/0": "all: all(.[]; .)",
    "all/1": "all(test): all(.[]; test)",
    "any/0": "any: any(.[]; .)",
    "any/1": "any(test): any(.[]; test)",
    "combinations/1": "combinations(count): . as $set | [range(count) | $set] | combinations",
    "debug/1": "debug(messages): [messages | debug] as $shown | .",
    "first/0": "first: .[0]",
    "fromdate/0": "fromdate: fromdateiso8601",
    "fromdateiso8601/0": 'fromdateiso8601: strptime("%Y-%m-%dT%H:%M:%SZ") | mktime',
    "in/1": "in(container): . as $key | container | has($key)",
    "index/1": "index($part): indices($part)[0]",
    "inside/1": "inside(whole): . as $part | whole | contains($part)",
    "last/0": "last: .[-1]",
    "leaf_paths/0": "leaf_paths: paths(scalars)",
    "map_values/1": "map_values(change): .[] |= change",
    "nth/1": "nth($position): .[$position]",
    "pick/1": "pick(places): . as $whole | reduce path(places) as $place"
    " (null; setpath($place; $whole | getpath($place)))",
    "recurse/1": "recurse(step): ., (step | recurse(step))",
    "recurse/2": "recurse(step; test): recurse(step | select(test))",
    "recurse_down/0": "recurse_down: recurse",
    "repeat/1": "repeat(outputs): outputs, repeat(outputs)",
    "rindex/1": "rindex($part): indices($part)[-1]",
    "scalars_or_empty/0": "scalars_or_empty: select([scalars] != [] or length == 0)",
    "todate/0": "todate: todateiso8601",
    "todateiso8601/0": 'todateiso8601: strftime("%Y-%m-%dT%H:%M:%SZ")',
    "trimstr/1": "trimstr($edge): ltrimstr($edge) | rtrimstr($edge)",
    "truncate_stream/1": "truncate_stream(events): . as $levels | null | events"
    " | select(.[0] | length > $levels) | .[0] |= .[$levels:]",
    "_until/2": "_until(test; step): if test then . else step | _until(test; step) end",
    "walk/1": 'walk(change): if type == "array" then map(walk(change))'
    ' elif type == "object" then .[] |= walk(change) end | change',
    "_while/2": "_while(test; step): if test then ., (step | _while(test; step)) else empty end",
    "with_entries/1": "with_entries(change): [to_entries[] | change] | from_entries",
}


@cache
def parse_definition(source: str) -> Definition:
    return Parser(source + ";").definition()


def prelude_function(signature: str, root: Scope) -> Function:
    in_use = root.context.prelude
    if signature not in in_use:
        in_use[signature] = Function(parse_definition(PRELUDE[signature]), root)
    found: Function = in_use[signature]
    return found

"""The nodes that yq's expressions have beside jq's."""

from anyshell.virtual.lib.jq.tree import Node


class Traverse(Node):
    """An index that may hold wildcards, and finds nothing in a scalar."""

    term: Node
    key: Node
    optional: bool


class Revision(Node):
    """Its results are changed copies of the input, which stay where the input was."""

    body: Node


class OrUnchanged(Node):
    """An update that changes nothing if it yields nothing, where jq would delete."""

    body: Node


class Mark(Node):
    """Sets a property, such as the style, of what `target` finds."""

    name: str
    target: Node
    setting: Node
    relative: bool


class Located(Node):
    """A pipe that tells `rest` the place of each output of `first`."""

    first: Node
    rest: Node

"""The files on which diff and patch are compared with the real ones."""

OLD = "int main()\n{\n\tone\n  two\n\nthree\n" + "".join(f" {n}\n" for n in range(12)) + "end\n"
NEW = OLD.replace("\tone", "        one").replace("\n\nthree", "\nThree ").replace(" 9", ".\né")
FILES = {
    "a": OLD,
    "b": NEW + "more",
    "x/same": "same\n",
    "y/same": "same\n",
    "x/f": OLD,
    "y/f": NEW,
    "x/only": "old\n",
    "y/sub/new file": "new\n",
    "x/deep/g": "1\n",
    "y/deep/g": "2\n",
}

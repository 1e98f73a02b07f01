"""The files on which the programs that search are compared with the real ones."""

FILES = {
    "poem": "The Cat sat\non the mat\n\nfoo bar_baz foo\n  indented, foo.\ncat-dog 42\nlast cat\n",
    "nums": "".join(f"{number}\n" for number in range(1, 21)),
    "long": "".join(
        f"{number} {'start' if number % 37 == 0 else 'end' if number % 41 == 0 else ''}"
        f"{'é' * (number % 3)} k={number * 7 % 100}\n"
        for number in range(1, 400)
    ),
    "crlf": "one two\r\nthree\r\n\r\nend\r\n",
    "bom": "\ufeffname,age\nann,3\n",
    "latin": b"caf\xe9 au lait\nplain caf\nna\xefve\n",
    "binary": b"first text line\nzero\0byte text\nmore text\n",
    "bare": "alpha\nbeta\ngamma",
    "utf": "café CAFÉ\ngröße Straße\n日本語 text\nnaïve_x ñ\n",
    "empty": "",
    "zeros": "a one\0b\ntwo\0a three\0",
    "src/main.py": "import os\n\ndef load_a(x):\n    # TODO: cat\n    return x\n",
    "src/lib/util.c": "int main(void) {\n\treturn 0; /* todo */\n}\n",
    "src/lib/util.h": "int cat(void);\n",
    "src/a b.txt": "cat with space\n",
    "src/.hidden": "hidden cat\n",
    "src/build/out.log": "log cat\n",
}

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import anyshell
from anyshell import tools


def test_read_pages_through_a_file(box):
    box.write_bytes("f", "one\r\ncafé\nthree".encode())
    read = tools.read(box)
    assert read(path="f") == "     1\tone\n     2\tcafé\n     3\tthree"
    assert read(path="/workspace/f", offset=2, limit=1).endswith("Go on with offset=3.]")
    assert read(path="f", offset=3) == "     3\tthree"
    assert "only 3 lines" in read(path="f", offset=9)
    assert "No such file" in read(path="missing") and "Is a directory" in read(path="/tmp")
    box.write_bytes("blob", b"\0\1")
    assert "binary" in read(path="blob")


@pytest.mark.parametrize(
    "before, old, new, after",
    [
        (
            b"all:\r\n\ta\r\n\tb\r\n",
            "all:\n\ta",
            "all:\n\tc\n\td",
            b"all:\r\n\tc\r\n\td\r\n\tb\r\n",
        ),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\nc\r\n", "a\nb\nc", "x\ny\nz", b"x\r\ny\nz\r\n"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\r\nb\r\n", "a\r\n", "a\n", b"a\nb\r\n"),
        (b"\xef\xbb\xbfx = 1 \xff\n", "1", "2", b"\xef\xbb\xbfx = 2 \xff\n"),
        (
            b"caf\xe9 cr\xe8me",
            "caf\ufffd cr\ufffdme",
            "caf\ufffd, cr\ufffdme",
            b"caf\xe9, cr\xe8me",
        ),
        (b"a", "a", r"\1 $&", rb"\1 $&"),
    ],
)
def test_edit_leaves_other_bytes_alone(box, before, old, new, after):
    box.write_bytes("f", before)
    assert tools.edit(box)(path="f", old_str=old, new_str=new).startswith("Edited")
    assert box.read_bytes("f") == after


@given(st.binary(), st.binary())
def test_edit_changes_only_the_match(head, tail):
    with anyshell.open(files={"f": head + b"<old-text>" + tail}) as box:
        reply = tools.edit(box).reply({"path": "f", "old_str": "old-text", "new_str": "new"})
        assert box.read_bytes("f") == head + (b"<old-text>" if reply.is_error else b"<new>") + tail


def test_edit_refuses_an_ambiguous_or_missing_match(box):
    box.write_text("f", "p\nq\nz\np\nq\n\tx\naaa")
    edit = tools.edit(box)
    assert "lines 1 and 4" in edit(path="f", old_str="p\nq", new_str="r")
    assert "more than once" in edit(path="f", old_str="aa", new_str="r")
    assert "other spaces" in edit(path="f", old_str="  x", new_str="r")
    assert box.read_text("f") == "p\nq\nz\np\nq\n\tx\naaa"


def test_parallel_edits_are_all_kept(anywhere):
    anywhere.write_text("f", "".join(f"<{n}>" for n in range(40)))

    def edit(n):
        tools.edit(anywhere.restricted())(path="f", old_str=f"<{n}>", new_str=f"[{n}]")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(edit, range(40)))
    assert anywhere.read_text("f") == "".join(f"[{n}]" for n in range(40))


@pytest.mark.parametrize(
    "before, old, new, after",
    [
        (b"a a\r\na", "a", "b\nc", b"b\r\nc b\r\nc\r\nb\r\nc"),
        (b"aaaaa", "aa", "b", b"bba"),
        (b"x\ry\rx\ry\r", "x\ny", "z\n", b"z\r\rz\r\r"),
    ],
)
def test_edit_replaces_all(box, before, old, new, after):
    box.write_bytes("f", before)
    assert "places" in tools.edit(box)(path="f", old_str=old, new_str=new, replace_all=True)
    assert box.read_bytes("f") == after


SAVED = [
    ("\ufeffnaïve = 1\r\nnext\r\n", "utf-8", "½"),
    ("\ufeffnaïve = 1\r\nnext\r\n", "utf-16-le", "😀"),
    ("\ufeffnaïve = 1\nnext\n", "utf-16-be", "上"),
    ("\ufeffnaïve = 1\r\nnext\r\n", "utf-32-le", "é"),
    ("no mark at all = 1\r\nnext\r\n", "utf-16-le", "é"),
    ("# 配置文件，请勿修改 = 1\r\nnext\r\n", "gbk", "世界"),
    ("表示する名前です = 1\nnext\n", "cp932", "ソ"),
    ("Настройки программы = 1\nnext\n", "cp1251", "ёж"),
    ("José à São Paulo, “crème” = 1\nnext\n", "cp1252", "ã"),
    ("classic = 1\rnext\r", "utf-8", "é"),
]


@pytest.mark.parametrize("text, encoding, word", SAVED)
def test_a_file_is_read_as_text_and_keeps_how_it_was_saved(box, text, encoding, word):
    kit, first = tools.toolset(box), text.removeprefix("\ufeff").splitlines()[0]
    ending = text[text.index("next") + 4 :]
    wanted = text.replace("= 1", f"= {word}{ending}more").encode(encoding)
    patch = (
        f"*** Begin Patch\n*** Update File: f\n-{first}\n+{first[:-1]}{word}\n+more\n*** End Patch"
    )
    for change in (
        lambda: kit["edit"](path="f", old_str="= 1\nnext", new_str=f"= {word}\nmore\nnext"),
        lambda: kit["write"](path="f", content=f"{first[:-1]}{word}\nmore\nnext\n"),
        lambda: tools.apply_patch(box)(input=patch),
    ):
        box.write_bytes("f", text.encode(encoding))
        assert kit["read"](path="f").startswith(f"     1\t{first}\n     2\tnext")
        assert not change().startswith("Error") and box.read_bytes("f") == wanted


def test_write_keeps_the_end_of_each_line_that_stays(box):
    box.write_bytes("f", b"a\r\nb\nc\r\nb\r\n")
    assert "CRLF" in tools.write(box)(path="f", content="a\nnew\nb\nb\nend")
    assert box.read_bytes("f") == b"a\r\nnew\r\nb\nb\r\nend"


def test_an_unsure_encoding_is_said_and_nothing_is_guessed_into_the_file(box):
    kit, content = tools.toolset(box), "café crème\n".encode("cp1252")
    box.write_bytes("f", content)
    assert "not certain" in kit["read"](path="f")
    assert "not certain" in kit["edit"](path="f", old_str="café", new_str="piña")
    assert "not certain" in kit["write"](path="f", content="piña")
    assert "has no '世'" in kit["edit"](path="f", old_str="café", new_str="世", encoding="cp1252")
    assert "not an encoding" in kit["read"](path="f", encoding="hex")
    assert box.read_bytes("f") == content
    kit["edit"](path="f", old_str="café", new_str="thé")
    kit["edit"](path="f", old_str="thé", new_str="piña", encoding="latin-1")
    assert box.read_bytes("f") == "piña crème\n".encode("cp1252")
    kit["write"](path="f", content="世\n", encoding="utf-8")
    assert box.read_text("f") == "世\n"


def test_naming_the_wrong_encoding_does_not_mix_two(box):
    box.write_bytes("f", content := "# 配置文件，请勿修改\nname = x\n".encode("gbk"))
    refusal = tools.edit(box)(path="f", old_str="x", new_str="世界", encoding="utf-8")
    assert "utf-8 or gbk" in refusal and box.read_bytes("f") == content


def test_a_late_byte_decides_the_encoding_and_a_stray_one_does_not(box):
    box.write_bytes("late", b"x = 1\n" * 100_000 + "Настройки программы\n".encode("cp1251"))
    assert "\tНастройки программы\n" in tools.read(box)(path="late", offset=100_001)
    box.write_bytes("stray", "déjà été ".encode() + b"\xff")
    assert tools.read(box)(path="stray") == "     1\tdéjà été \ufffd"


def test_an_edit_does_not_match_inside_a_two_byte_character(box):
    box.write_bytes("f", content := "表示する名前です\n".encode("cp932"))
    assert b"\\" in content and "not in the file" in tools.edit(box)(
        path="f", old_str="\\", new_str="/"
    )


def test_a_tilde_is_the_home_directory(anywhere):
    home = anywhere.run("echo ~").stdout.strip()
    assert tools.write(anywhere)(path="~/./x", content="1") == f"Wrote 1 line to {home}/x."
    assert anywhere.run("cat ~/x").stdout == "1" and not anywhere.exists("./~")
    assert tools.write(anywhere)(path="~$lock", content="").endswith("/workspace/~$lock.")


def picture(kind, size=(8, 4), mode="RGB", **options):
    Image.new(mode, size, "red" if mode == "RGB" else 0).save(file := BytesIO(), kind, **options)
    return file.getvalue()


def shown(box, content):
    box.write_bytes("picture", content)
    reply = tools.read(box).reply({"path": "picture"})
    return reply.text, *reply.images


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "WEBP"])
def test_an_image_that_models_accept_keeps_its_bytes(box, kind):
    about = f"[/workspace/picture: {kind} image, 8x4]"
    assert shown(box, picture(kind)) == (about, (f"image/{kind.lower()}", picture(kind)))


def test_other_images_are_scaled_turned_and_converted(box):
    (turned := Image.Exif())[0x0112] = 6
    for content, media_type, size in [
        (picture("PNG", (3136, 200)), "image/png", (1568, 100)),
        (picture("JPEG", exif=turned), "image/jpeg", (4, 8)),
        (picture("JPEG", mode="CMYK"), "image/jpeg", (8, 4)),
        (picture("BMP"), "image/png", (8, 4)),
        (picture("TIFF", mode="I;16"), "image/png", (8, 4)),
    ]:
        _, image = shown(box, content)
        assert (image.media_type, Image.open(BytesIO(image.data)).size) == (media_type, size)
    (text,) = shown(box, picture("PNG", (400, 400))[:-200])
    assert text.startswith("Error: the image")
    assert shown(box, b"BMW is a make of car\n") == ("     1\tBMW is a make of car",)


def test_read_gives_the_text_of_a_pdf(box):
    from matplotlib.backends.backend_pdf import PdfPages
    from matplotlib.figure import Figure

    with PdfPages(file := BytesIO()) as pages:
        for words in ("Net income rose", ""):
            (figure := Figure()).text(0.1, 0.5, words)
            pages.savefig(figure)
    box.write_bytes("a.pdf", file.getvalue())
    assert tools.read(box)(path="a.pdf", offset=2) == (
        "     2\tNet income rose\n     3\t[page 2 of 2: no text; may be a scan]"
    )
    box.write_bytes("a.pdf", b"%PDF-1.4 and no more")
    assert "the PDF cannot be read" in tools.read(box)(path="a.pdf")


def test_read_gives_a_notebook_with_its_outputs(box):
    outputs = [
        {"output_type": "stream", "name": "stdout", "text": ["1%\r", "100%\n"]},
        {
            "output_type": "display_data",
            "data": {"image/png": base64.b64encode(picture("PNG")).decode()},
        },
        {"output_type": "error", "traceback": ["\x1b[31mKeyError\x1b[0m"]},
    ]
    cells = [{"cell_type": "code", "source": ["a\n", "b"], "outputs": outputs}]
    box.write_text("n.ipynb", json.dumps({"cells": cells}))
    reply = tools.read(box).reply({"path": "n.ipynb"})
    assert [line[7:] for line in reply.text.split("\n")[:-1]] == [
        *("[cell 1: code]", "a", "b", "[stdout]", "100%"),
        *("[output]", "[image 1: PNG image, 8x4]", "[output]", "KeyError"),
    ]
    assert reply.images == [("image/png", picture("PNG"))]
    assert '{"cells"' in tools.read(box)(path="n.ipynb", encoding="utf-8")
    box.write_text("n.ipynb", "<<<<<<< HEAD")
    assert tools.read(box)(path="n.ipynb") == "     1\t<<<<<<< HEAD"


def patched(box, *lines):
    return tools.apply_patch(box)(input="\n".join(["*** Begin Patch", *lines, "*** End Patch"]))


@pytest.mark.parametrize(
    "before, hunks, after",
    [
        (
            "def a():\n  x\ndef b():\n  x\n",
            "@@ def b():\n-  x\n+  y",
            "def a():\n  x\ndef b():\n  y\n",
        ),
        ("def a():\n  x\n", "@@ def a():\n def a():\n-  x\n+  y", "def a():\n  y\n"),
        ("f:\n1\n2\n3\n", "@@ f:\n-1\n@@ f:\n-3\n+4", "f:\n2\n4\n"),
        ("x\ny\nx\n", "-x\n+z\n*** End of File", "x\ny\nz\n"),
        ("a\n\nb  \nc", "@@ -1,3 +1,3 @@\n a\n\n b\n-c\n+d\n+e", "a\n\nb  \nd\ne"),
        ("a\nb\n", "@@ a\n+x", "a\nx\nb\n"),
        ("a", "@@\n+x", "a\nx"),
        ("", "@@\n+x", "x\n"),
        ("a\x0cb\nc\n", "-c", "a\x0cb\n"),
    ],
)
def test_a_patch_finds_its_place(box, before, hunks, after):
    box.write_text("f", before)
    assert patched(box, "*** Update File: f", hunks) == "Updated /workspace/f"
    assert box.read_text("f") == after


def test_a_patch_adds_moves_and_deletes(anywhere):
    anywhere.run("echo 'echo 1' > run; chmod +x run; touch old")
    moved = "*** Update File: run", "*** Move to: bin/go", "-echo 1", "+echo 2"
    patched(anywhere, "*** Add File: a b/c", "+x", "+", *moved, "*** Delete File: old")
    assert anywhere.run("bin/go; cat 'a b/c'; ls").stdout == "2\nx\n\na b\nbin\n"


@pytest.mark.parametrize(
    "last, cause",
    [
        ("*** Update File: g\n-missing", "not in the file"),
        ("*** Update File: g\n@@ nowhere\n-1", "after '@@'"),
        ("*** Update File: g\n1", "start with"),
        ("*** Update File: g\n*** Move to: f", "exists"),
        ("*** Delete File: missing", "no such file"),
        ("*** Add File: /usr/bin/new\n+x", "denied"),
    ],
)
def test_a_patch_that_fails_changes_nothing(box, last, cause):
    box.run("echo 1 | tee f g")
    assert cause in patched(box, "*** Update File: f", "-1", "+2", "*** Add File: n", "+x", last)
    assert box.run("cat *").stdout == "1\n1\n"

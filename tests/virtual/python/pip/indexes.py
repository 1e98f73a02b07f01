"""Small wheels, and an index of them as files."""

import hashlib
import io
import tarfile
import zipfile


def wheel(label, *headers, files=None, tag="py3-none-any"):
    """The file's name and content, for a label such as `web-1.0`. Its command prints the label."""
    name, version = label.split("-")
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [it if ": " in it else f"Requires-Dist: {it}" for it in headers]
    files = {
        f"{name}/__init__.py": f"def main():\n    print({label!r})\n",
        f"{name}/only_in_{version.replace('.', '_')}.py": "",
        f"{label}.dist-info/METADATA": "\n".join(metadata),
        f"{label}.dist-info/WHEEL": f"Wheel-Version: 1.0\nTag: {tag}\n",
        f"{label}.dist-info/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
        **(files or {}),
    }
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path, text in files.items():
            archive.writestr(zipfile.ZipInfo(path), text, zipfile.ZIP_DEFLATED)
    return f"{label}-{tag}.whl", content.getvalue()


def sdist(label):
    name, version = label.split("-")
    files = {
        "pyproject.toml": f'[project]\nname = "{name}"\nversion = "{version}"\ndescription = ""\n'
        '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n',
        f"{name}.py": "print('built')\n",
    }
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"{label}/{path}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return f"{label}.tar.gz", content.getvalue()


def digest(content):
    return hashlib.sha256(content).hexdigest()


def index(distributions, attributes):
    """`attributes` go on the links, by the start of the file's name."""
    files = {f"files/{name}": content for name, content in distributions.items()}
    for name, content in distributions.items():
        more = "".join(text for start, text in attributes.items() if name.startswith(start))
        link = f'<a href="../../files/{name}#sha256={digest(content)}" {more}>{name}</a><br>\n'
        page = f"simple/{name.partition('-')[0].replace('_', '-')}/index.html"
        files[page] = files.get(page, b"") + link.encode()
    return files

"""A small package for the tests to install."""

import zipfile


def build_wheel(folder, tag="py3-none-any", *, native=False):
    """Its command `tiny` prints the platform that the wheel is for."""
    files = {
        "tiny/__init__.py": f"def main():\n    print('tiny for {tag.rpartition('-')[2]}')\n",
        "tiny-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
        "tiny-1.0.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        "tiny-1.0.dist-info/entry_points.txt": "[console_scripts]\ntiny = tiny:main\n",
    }
    if native:
        files["tiny/_core.abi3.so"] = ""
    record = "tiny-1.0.dist-info/RECORD"
    files[record] = "".join(f"{name},,\n" for name in [*files, record])
    path = folder / f"tiny-1.0-{tag}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return path

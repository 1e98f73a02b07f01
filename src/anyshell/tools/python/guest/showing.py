"""`display()`, and a `show()` for matplotlib and Pillow that reaches the model.

An image is saved in `folder`, and announced by an escape code on standard error.
"""

import builtins
import io
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

folder = ""
channel = 2


def send(data: "bytes | str") -> None:
    if isinstance(data, str):
        data = __import__("base64").b64decode(data)
    name = os.urandom(8).hex()
    os.makedirs(folder, exist_ok=True)
    with open(f"{folder}/{name}", "wb") as file:
        file.write(data)
    os.write(channel, f"\x1b]anyshell;{name}\x07".encode())


def send_figure(figure: "Any") -> None:
    file = io.BytesIO()
    figure.savefig(file, format="png", bbox_inches="tight", dpi=min(figure.dpi, 200))
    figure.stale = False
    send(file.getvalue())


def open_figures() -> "list[Any]":
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    managers = helpers.Gcf.get_all_fig_managers() if helpers else []
    return [it.canvas.figure for it in sorted(managers, key=lambda it: it.num)]


def form(value: "Any", name: str) -> "Any":
    """What one of Jupyter's `_repr_..._` methods gives. A class only has them for its objects."""
    if getattr(type(value), name, None) is None:
        return None
    given = getattr(value, name)(*[None, None] * ("bundle" in name))
    return given[0] if isinstance(given, tuple) else given


def show(value: "Any") -> None:
    figures = sys.modules.get("matplotlib.figure")
    if figures and isinstance(value, figures.Figure):
        return send_figure(value)
    bundle = form(value, "_repr_mimebundle_") or {}
    for kind in ("png", "jpeg"):
        if image := bundle.get(f"image/{kind}") or form(value, f"_repr_{kind}_"):
            return send(image)
    text = repr(value)
    if text.startswith("<") and " object" in text:  # which says nothing
        for kind in ("markdown", "latex", "html"):
            if richer := bundle.get(f"text/{kind}") or form(value, f"_repr_{kind}_"):
                return print(richer)
    print(text)


def display(*values: "Any", **_for_jupyter: "Any") -> None:
    """Shows each value: as an image if it is a figure or a picture, and else as text."""
    for value in values:
        show(value)


def show_figures(*_: "Any", **__: "Any") -> None:
    for figure in open_figures():
        send_figure(figure)
    sys.modules["matplotlib.pyplot"].close("all")


def show_picture(picture: "Any", title: "Any" = None) -> None:
    file = io.BytesIO()
    picture.save(file, "PNG" if picture.mode in ("RGB", "RGBA", "L", "P", "1") else "TIFF")
    send(file.getvalue())


def show_figure(figure: "Any", warn: bool = True) -> None:
    send_figure(figure)


AMENDMENTS: "dict[str, Any]" = {
    "matplotlib.pyplot": lambda module: setattr(module, "show", show_figures),
    "matplotlib.figure": lambda module: setattr(module.Figure, "show", show_figure),
    "PIL.Image": lambda module: setattr(module.Image, "show", show_picture),
    "IPython.display": lambda module: setattr(module, "display", display),
}


class Amender:
    """Amends a module as it is imported. A backend would not outlast `matplotlib.use("Agg")`."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in AMENDMENTS:
            return None
        others = (it for it in sys.meta_path if it is not self and hasattr(it, "find_spec"))
        spec: Any = next(filter(None, (it.find_spec(name, path, target) for it in others)), None)
        if spec is not None:
            load = spec.loader.exec_module

            def load_and_amend(module: "Any") -> None:
                load(module)
                if module.__name__ == name:  # one loader may serve many modules
                    AMENDMENTS[name](module)

            spec.loader.exec_module = load_and_amend
        return spec


def install(images: str) -> None:
    global folder, channel
    folder, channel = images, os.dup(2)
    vars(builtins)["display"] = display
    for name in AMENDMENTS.keys() & sys.modules.keys():
        AMENDMENTS[name](sys.modules[name])
    sys.meta_path.insert(0, Amender())


def run_once(images: str, source: str) -> None:
    """As `python3 -` would, with nothing of ours in a traceback."""
    install(images)
    report, code = sys.excepthook, None

    def report_own_frames(kind: "Any", error: "Any", trace: "Any") -> None:
        while trace is not None and trace.tb_frame.f_code is not code:
            trace = trace.tb_next
        report(kind, error.with_traceback(trace), trace)

    sys.excepthook = report_own_frames
    code = compile(source, "<stdin>", "exec", dont_inherit=True)
    exec(code, vars(sys.modules["__main__"]))

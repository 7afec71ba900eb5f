import pytest
from import_contracts import circle, private_uses


def package(folder, **modules):
    for name, text in modules.items():
        path = folder / f"{name.replace('_', '/')}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    return folder


@pytest.mark.parametrize(
    ("back", "is_circle"),
    [
        ("from .one import x", True),
        ("def late():\n    from . import one", True),
        ("from graphmill.a.one import x", True),
        ("if TYPE_CHECKING:\n    from .one import x", False),
    ],
)
def test_circles(tmp_path, back, is_circle):
    source = package(tmp_path, a_one="from .two import y", a_two=back)
    assert bool(circle(source)) == is_circle
    assert circle(source, ["graphmill.a.one -> graphmill.a.*"]) == []


@pytest.mark.parametrize("use", ["from ..a.one import _x", "from ..a._x import y", "thing._x"])
def test_private_names(tmp_path, use):
    source = package(tmp_path, a_one="class One:\n    _x = 1", a_two=use, b_one=use)
    assert private_uses(source) == ["b.one uses _x"]

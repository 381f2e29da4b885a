"""From Python's values to a command line."""

import os
import re
from collections import abc
from typing import TYPE_CHECKING, List, Mapping, Optional, Sequence, Tuple, Union

if TYPE_CHECKING:
    from typing import Protocol

    class Message(Protocol):
        def SerializeToString(self) -> bytes: ...

    class NetSpec(Protocol):
        def to_proto(self) -> Message: ...

    Net = Union[NetSpec, Message, str, bytes, os.PathLike[str]]
    Shape = Union[str, Sequence[Union[int, str, None]]]
    Text = Union[str, os.PathLike[str]]
    Option = Union[None, bool, int, float, Text, Sequence[Text], Mapping[str, Shape]]

_STANDARD_INPUT = "-"
# A line break, a block or a field.
_SIGN_OF_TEXT = re.compile(r"""[\n{]|:[\s"']""")


def path_and_text(net: "Net") -> Tuple[str, bytes]:
    """The program's file argument and its standard input."""
    if isinstance(net, bytes):
        return _STANDARD_INPUT, net
    if isinstance(net, os.PathLike) or isinstance(net, str) and _is_path(net):
        path = os.fspath(net)
        return (os.path.join(os.curdir, path) if path == _STANDARD_INPUT else path), b""
    if isinstance(net, str):
        return _STANDARD_INPUT, net.encode("utf-8", "surrogateescape")
    if hasattr(net, "to_proto"):
        return path_and_text(str(net.to_proto()).encode("utf-8"))
    if hasattr(net, "SerializeToString"):
        return path_and_text(str(net).encode("utf-8"))
    raise TypeError("expected a NetSpec, a NetParameter, text or a path, not {}".format(type(net).__name__))


def _is_path(text: str) -> bool:
    if text and not _SIGN_OF_TEXT.search(text):
        return True
    return "\n" not in text and "\0" not in text and os.path.exists(text)


def flags(options: "Mapping[str, Option]") -> List[str]:
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if flag in ("--format", "--diff", "--help"):
            raise TypeError("{} is no option here, since the result is always the JSON's data".format(name))
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            values = _joined_weights(_values(value)) if name == "weights" else _values(value)
            words.extend("{}={}".format(flag, text) for text in values)
    return words


def _joined_weights(paths: List[str]) -> List[str]:
    """The program takes several files as Caffe does: in one flag, with commas."""
    if len(paths) < 2:
        return paths
    for path in paths:
        if "," in path:
            raise ValueError("one of several weights cannot have a comma in its path: {}".format(path))
    return [",".join(paths)]


def _values(value: "Option") -> List[str]:
    if isinstance(value, abc.Mapping):
        return ["{}={}".format(blob, _shape(shape)) for blob, shape in value.items()]
    if isinstance(value, os.PathLike):
        return [os.fspath(value)]
    if isinstance(value, (list, tuple)):
        return [text for item in value for text in _values(item)]
    return [str(value)]


def _shape(shape: "Shape") -> str:
    if isinstance(shape, str):
        return shape
    return "x".join(_size(size) for size in shape)


def _size(size: Optional[Union[int, str]]) -> str:
    return "N" if size is None else str(size)

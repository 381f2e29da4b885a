"""Finds the program that the wheel installed."""

import os
import shutil
import sysconfig


class ToolError(Exception):
    """caffelint could not do its job: a wrong option, a faulty configuration or an unreadable file."""


def find_program() -> str:
    """The one installed with this module, though its folder may not be on the PATH."""
    # pip puts it in a `bin` or `Scripts` a few folders above the package, under any prefix or target.
    folders = []
    above = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    for _ in range(4):
        folders += [os.path.join(above, "bin"), os.path.join(above, "Scripts")]
        above = os.path.dirname(above)
    folders.append(sysconfig.get_path("scripts"))
    program = shutil.which("caffelint", path=os.pathsep.join(folders)) or shutil.which("caffelint")
    if program is None:
        raise ToolError("the caffelint program was not found: install the wheel again")
    return program

"""`python -m caffelint` is the program."""

import os
import subprocess
import sys

from ._program import find_program

if __name__ == "__main__":
    program = find_program()
    # On Windows, exec would not wait for it.
    if sys.platform == "win32":
        sys.exit(subprocess.call([program, *sys.argv[1:]]))
    os.execv(program, [program, *sys.argv[1:]])

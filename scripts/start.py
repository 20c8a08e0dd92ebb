"""Installs Ponkan if need be, and starts it: python3 scripts/start.py [ponkan arguments]"""

import os
import subprocess
import sys

from environment import prepare, program, variables

if __name__ == "__main__":
    prepare()
    command = [program("ponkan"), *sys.argv[1:]]
    if os.name == "nt":  # There exec returns to the prompt while the program still runs.
        sys.exit(subprocess.run(command, env=variables()).returncode)
    os.execve(command[0], command, variables())

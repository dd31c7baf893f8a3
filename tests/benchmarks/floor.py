"""The least that a reviewer must do: read both sides of a change from git, and parse them.

python floor.py DIR BASE HEAD
"""

import subprocess
import sys

from ast_grep_py import SgRoot

from prparty.syntax.grammars import GRAMMARS
from prparty.syntax.languages import language_of

folder, base, head = sys.argv[1:]
paths = subprocess.check_output(["git", "diff", "--name-only", base, head], cwd=folder, text=True).splitlines()
with subprocess.Popen(["git", "cat-file", "--batch"], cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as git:
    for path in paths:
        for revision in (base, head):
            git.stdin.write(f"{revision}:{path}\n".encode())
            git.stdin.flush()
            size = int(git.stdout.readline().split()[2])
            SgRoot(git.stdout.read(size + 1).decode(), GRAMMARS[language_of(path)].parser)

"""Count the tuned numbers that decide status, rate and breaths.

    python -m benchmarks.constants [FOLDER]        FOLDER is a `features` package; ours by default

Every number in the modules that `monitor.py` reaches is counted, named or not, unless it is mere arithmetic.
"""

import ast
import sys
from pathlib import Path

from benchmarks.common import print_table
from breathwise import features

NOT_SIGNAL_PROCESSING = {"baseline", "measurement", "settings"}
ARITHMETIC = {0, 1, 2, 60, 1j, 2j}
GUARDS = (1e-6, 1e6)  # numbers outside these only keep floating point finite


def modules_below(folder, name="monitor", found=None):
    found = {} if found is None else found
    found[name] = ast.parse((folder / f"{name}.py").read_text())
    for node in ast.walk(found[name]):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("breathwise.features."):
            imported = node.module.rpartition(".")[2]
            if imported not in found.keys() | NOT_SIGNAL_PROCESSING:
                modules_below(folder, imported, found)
    return found


def numbers(tree):
    values = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    return [value for value in values if type(value) in (int, float, complex)]


def count(module):
    """The numbers in constants, and those written inside functions."""
    named = inline = 0
    for statement in module.body:
        found = [each for each in numbers(statement) if each == 0 or GUARDS[0] < abs(each) < GUARDS[1]]
        if isinstance(statement, ast.Assign) and not any(
            isinstance(n, ast.Name) for n in ast.walk(statement.value)
        ):
            named += len(found)
        else:
            inline += sum(each not in ARITHMETIC for each in found)
    return named, inline


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(features.__file__).parent
    counts = {name: count(module) for name, module in sorted(modules_below(folder).items())}
    counts["All"] = tuple(map(sum, zip(*counts.values(), strict=True)))
    print_table(["Module", "Named", "Inline"], [(name, *each) for name, each in counts.items()])

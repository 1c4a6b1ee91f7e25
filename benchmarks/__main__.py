"""Run a benchmark from the top of the clone: python -m benchmarks GROUP NAME [ARGUMENT...]"""

import ast
import runpy
import sys
from pathlib import Path


def main() -> None:
    sources = {(path.parent.name, path.stem): path.read_text("utf-8") for path in Path(__file__).parent.glob("*/*.py")}
    commands = {words: source for words, source in sorted(sources.items()) if '__name__ == "__main__"' in source}
    if (asked := tuple(sys.argv[1:3])) in commands:
        del sys.argv[1:3]
        runpy.run_module(".".join(("benchmarks", *asked)), run_name="__main__", alter_sys=True)
        return
    print(__doc__, end="\n\n")
    for words, source in commands.items():
        print(f"{' '.join(words):26}", ast.get_docstring(ast.parse(source)).partition("\n")[0])
    raise SystemExit(2 if asked else 0)


if __name__ == "__main__":
    main()

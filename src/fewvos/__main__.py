"""`python -m fewvos` is the `fewvos` command."""

from fewvos.cli import main

if __name__ == "__main__":
    main()

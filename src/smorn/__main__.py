"""``python -m smorn``."""

import sys

from smorn.cli import main

if __name__ == "__main__":
    sys.exit(main())

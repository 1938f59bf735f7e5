"""`python -m memtrove`."""

import sys

from memtrove.cli import main

if __name__ == "__main__":
    sys.exit(main())

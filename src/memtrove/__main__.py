"""`python -m memtrove`."""

import sys

from memtrove.cli import script

if __name__ == "__main__":
    sys.exit(script())

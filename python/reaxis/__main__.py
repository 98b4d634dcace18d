import sys

from reaxis.cli import main

sys.exit(main())

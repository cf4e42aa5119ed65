import sys

from hiddenflow.cli import main

sys.exit(main())

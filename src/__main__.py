"""`python -m mact`"""

import sys

from .cli import main

sys.exit(main())

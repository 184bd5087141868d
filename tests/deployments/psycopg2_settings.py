"""Django takes psycopg 3 whenever it can import it."""

import sys

from tests.settings import *  # noqa: F403

sys.modules["psycopg"] = None

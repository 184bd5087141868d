from example_project.settings import *  # noqa: F403
from tests.settings import DATABASES, PASSWORD_HASHERS  # noqa: F401

STEP_PAUSE = 0

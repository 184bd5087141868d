"""Sets the clock of each process that imports this ten minutes fast."""

import time

import time_machine

time_machine.travel(time.time() + 600).start()

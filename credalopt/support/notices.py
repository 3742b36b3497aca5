"""The logger for what the user should know beside the answer. The command line shows it on standard error."""

import logging

notices = logging.getLogger("credalopt")

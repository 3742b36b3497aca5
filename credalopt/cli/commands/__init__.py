"""One module for each command. Its function `command` is registered under the module's name."""

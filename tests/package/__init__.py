"""Configuration, completion and the installed packages."""

"""The command line. Modules here import the rest inside their commands, so that --help stays instant."""

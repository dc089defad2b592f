"""A model under conditions, as a log-density of free coordinates."""

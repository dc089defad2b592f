"""One verdict for each link."""

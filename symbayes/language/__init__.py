"""From text to a model and its queries."""

"""Templates and models to pages: LaTeX, PDF, Markdown and HTML."""

"""What is on the page: passages, tokens, chains and syntax trees."""

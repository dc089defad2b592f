"""What a document says around each link."""

"""What the user named as input: files, shards and ranks."""

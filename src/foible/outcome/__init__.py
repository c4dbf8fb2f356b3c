"""What a run came to: what it did to the world, and what it answered."""

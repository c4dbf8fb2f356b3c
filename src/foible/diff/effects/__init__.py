"""What runs did to the world: their successful writes, and the values that decide what those do."""

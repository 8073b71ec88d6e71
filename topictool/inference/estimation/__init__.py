"""What the approximate engines share."""

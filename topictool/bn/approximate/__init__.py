"""The approximate engines, and what they share."""

"""The engines, and the protocol that they share."""

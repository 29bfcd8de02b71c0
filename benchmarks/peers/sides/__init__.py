"""What runs inside each peer's environment, where neither Wayin nor the harness can be imported."""

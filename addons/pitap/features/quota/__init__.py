"""What is left of a subscription's allowance, and whether it will last."""

"""What a policy is worth, and what living by it is like."""

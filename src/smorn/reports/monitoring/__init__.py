"""What fit, check and evaluate tell the user."""

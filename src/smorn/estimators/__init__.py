"""Models that estimate signals from signals, and the means to judge them."""

"""What fit, check and evaluate tell the user."""

CHECK_FILES = ("report.html", "events.csv", "estimates.csv", "summary.json")

"""From standardised readings to deviations, and from those to the sensor or the process."""

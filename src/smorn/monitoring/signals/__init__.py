"""Each signal on its own: what kind it is, how it was recorded, and whether a reading is plausible."""

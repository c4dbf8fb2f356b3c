"""What the detectors of replies read in them."""

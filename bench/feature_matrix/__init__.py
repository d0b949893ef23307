"""bench/matrix: every feature, through every interface, on several shapes of data."""

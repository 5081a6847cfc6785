"""The text dumps: the three views, and the flat dumps of CANN 8.5 and 9.0."""

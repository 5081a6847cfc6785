"""The compiler's three views."""

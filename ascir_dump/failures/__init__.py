"""What a failed compile prints: finding it in a log, and the true cause behind each message."""

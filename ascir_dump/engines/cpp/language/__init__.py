"""The rules of C++. Each function is translated once, into closures over a frame of variables; no text is executed."""

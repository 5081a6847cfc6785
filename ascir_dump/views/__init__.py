"""Data in, text out. A terminal view is a list of plain lines; colour and escaping are the command line's job."""

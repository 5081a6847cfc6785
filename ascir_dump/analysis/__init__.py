"""What follows from a graph: its loop nest, lifetimes, UB budget and call counts. Model in, data out."""

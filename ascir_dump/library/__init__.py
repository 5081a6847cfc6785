"""What `import ascir_dump` offers. docs/library.md describes it."""
